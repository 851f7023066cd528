import type * as Build from 'onnxruntime-web';
import type { Results } from 'weftnn';
import type { Engine } from './engine.js';

/** onnxruntime-web has a build for each device, all with one API. */
export const engineOf = (
  { InferenceSession, Tensor, env }: typeof Build,
  wasmUrl: string,
  scriptUrl: string,
): Engine => ({
  urls: () => [wasmUrl, scriptUrl],

  async start([wasmBinary], { model, data }, { threads: numThreads, device }) {
    Object.assign(env.wasm, { wasmBinary, numThreads, wasmPaths: { mjs: scriptUrl } });
    const externalData = Object.entries(data).map(([path, data]) => ({ path, data }));
    const isGpu = device === 'gpu';
    const executionProviders = [isGpu ? 'webgpu' : 'wasm'];
    const session = await InferenceSession.create(model, { executionProviders, externalData, logSeverityLevel: 4 });
    return {
      threads: env.wasm.numThreads!,
      choose: () => ({ device: isGpu ? 'gpu' : 'cpu' }),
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
});
