import { checkCount, checkOptions } from '../base/errors.js';
import { type Inputs, copyFeed } from './signature.js';
import type { Profile } from '../engine/reports.js';
import { isPauseDue, pause } from '../base/pauses.js';
import type { Runner } from './runner.js';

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
    const tensors = given.map(copyFeed);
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
