import { load } from 'weftnn';
import threadsUrl from 'weftnn/core-threads.wasm?url';
import plainUrl from 'weftnn/core.wasm?url';
import gpuUrl from 'weftnn/gpu.wasm?url';
import { BACKENDS, choiceOf, runUntilChosen } from '../../shared/device.js';
import type { Engine } from './engine.js';

export const engine: Engine = {
  urls: ({ threads, device }) => [threads > 1 ? threadsUrl : plainUrl, ...(device === 'cpu' ? [] : [gpuUrl])],

  async start([wasm, gpuWasm], bytes, { threads, device }) {
    const model = await load(bytes.model, {
      wasm,
      gpuWasm,
      threads,
      backends: BACKENDS[device],
      externalData: bytes.data,
    });
    return {
      threads: model.threads,
      run: (inputs) => model.run(inputs),
      async choose(inputs) {
        await runUntilChosen(model, () => model.run(inputs));
        return choiceOf(model);
      },
    };
  },
};
