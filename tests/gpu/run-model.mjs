// The side of a test that is next to the GPU. It runs in Node and in a page.
import { createRuntime } from '../../dist/index.js';

const runtime = await createRuntime({ threads: 1 });

/** A small model might not be worth the trip to the GPU, so the CPU is offered only to one that needs it. */
async function load(bytes, options) {
  try {
    return await runtime.load(bytes, { ...options, backends: ['GpuAcc'] });
  } catch (error) {
    if (error.code !== 'unsupported') throw error;
    return runtime.load(bytes, { ...options, backends: ['GpuAcc', 'CpuAcc', 'CpuRef'] });
  }
}

/** The results for each set of inputs, and whether they came from the GPU alone. Or else the error. */
export async function runModel({ bytes, options, runs }) {
  let model;
  try {
    model = await load(bytes, options);
    const results = [];
    let dispatches = 0;
    for (const inputs of runs)
      dispatches += (await globalThis.spy.count(async () => results.push(await model.run(inputs)))).dispatches;
    if (!model.backends.includes('GpuAcc')) throw new Error(`it left the GPU: ${model.backendsReason}`);
    return { results, isAllOnGpu: model.backends.length === 1 && dispatches > 0 };
  } catch ({ code, message }) {
    return { error: { code, message } };
  } finally {
    model?.dispose();
  }
}
