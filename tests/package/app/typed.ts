// Compiled, not run: the declarations must stand alone, with no @types package installed.
import { type Tensor, load } from 'weftnn';

const model = await load('model.tflite', { threads: 1 });
export const results: Record<string, Tensor> = await model.run({ input: new Float32Array(3) });

// @ts-expect-error: a number is no source
await load(1);
