import scriptUrl from 'onnxruntime-web/ort-wasm-simd-threaded.mjs?url';
import wasmUrl from 'onnxruntime-web/ort-wasm-simd-threaded.wasm?url';
// Its smallest build, which has the CPU alone.
import { InferenceSession, Tensor, env } from 'onnxruntime-web/wasm';
import type { Results } from 'weftnn';
import type { Engine } from './engine.js';

export const engine: Engine = {
  urls: () => [wasmUrl, scriptUrl],

  async start(wasmBinary, { model, data }, numThreads) {
    Object.assign(env.wasm, { wasmBinary, numThreads, wasmPaths: { mjs: scriptUrl } });
    const externalData = Object.entries(data).map(([path, data]) => ({ path, data }));
    const session = await InferenceSession.create(model, { externalData, logSeverityLevel: 4 });
    return {
      threads: env.wasm.numThreads!,
      async run(inputs) {
        const feeds = Object.entries(inputs).map(
          ([name, { type, data, shape }]) => [name, new Tensor(type, data, shape)] as const,
        );
        const outputs = Object.entries(await session.run(Object.fromEntries(feeds)));
        return Object.fromEntries(
          outputs.map(([name, { type, data, dims }]) => [name, { type, data, shape: dims }]),
        ) as Results;
      },
    };
  },
};
