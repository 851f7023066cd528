import { checkCount, checkOptions } from './errors.js';
import type { Inputs } from './model.js';
import { isPauseDue, pause } from './pauses.js';
import type { Runner } from './runner.js';
import { copyTensor } from './tensor-copies.js';

/** One workload: a layer, with all that was fused into it. */
export interface LayerProfile {
  name: string;
  type: string;
  backend: string;
  /** The names of the other layers whose work it did. */
  fused: string[];
  startMs: number;
  durationMs: number;
  multiplyAdds: number;
  /** Read and written, weights included. */
  bytes: number;
  /** Of its first layer, in the optimized graph. Names may be empty or repeat. */
  layerGuid: number;
}

export interface MemoryUse {
  /** The optimized graph's constants, before a backend repacks them. */
  weightBytes: number;
  /** The other tensors and the scratch memory, for these inputs. */
  workingBytes: number;
  /** The runtime's whole wasm memory. It never shrinks, so this is the peak so far, loading included. */
  heapBytes: number;
}

export interface Profile {
  layers: LayerProfile[];
  memory: MemoryUse;
  /** JSON that Perfetto and Chrome's performance panel open. */
  chromeTrace: string;
}

export interface ProfileOptions {
  /** The times are the means over this many runs. 1 by default. */
  runs?: number;
  signal?: AbortSignal;
}

export async function profile(runner: Runner, inputs: Inputs, options: ProfileOptions): Promise<Profile> {
  checkOptions(options, ['runs', 'signal']);
  const { runs = 1, signal } = options;
  checkCount(runs, "the option 'runs'");
  return runner.schedule(inputs, signal, async (given) => {
    const tensors = given.map(copyTensor);
    runner.call((core, model) => core.enableProfiling(model, true));
    try {
      for (let i = 0, lastPause = Date.now(); i < runs; i++) {
        if (isPauseDue(lastPause)) {
          await pause();
          lastPause = Date.now();
        }
        await runner.execute(tensors, signal);
        runner.call((core, model) => core.keepProfile(model));
      }
      return runner.call((core, model) => core.meanProfile(model));
    } finally {
      if (runner.isUsable) runner.call((core, model) => core.enableProfiling(model, false));
    }
  });
}
