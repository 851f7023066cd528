import type { Inputs, LayerProfile, Model } from 'weftnn';

export interface Timing {
  profile: LayerProfile[];
  /** Of all layers together. */
  ms: number;
  /** How many runs the times are the means of. */
  runs: number;
}

const TOTAL_MS = 600;
/** Long enough for a mean to get past a coarse clock. */
const BATCH_MS = 40;

/** The fastest of several batches of runs. The first are slowed by compiling, and any may be by the graph's layout. */
export async function timeLayers(model: Model, inputs: Inputs, signal: AbortSignal): Promise<Timing> {
  await model.run(inputs, { signal });
  let best = { profile: [] as LayerProfile[], runs: 0, pace: Infinity };
  const end = performance.now() + TOTAL_MS;
  for (let runs = 1; best.runs === 0 || performance.now() < end;) {
    const start = performance.now();
    const { layers } = await model.profile(inputs, { runs, signal });
    const elapsed = performance.now() - start;
    if (elapsed < BATCH_MS) {
      runs *= 2;
      // An earlier batch of fewer runs was long only because something held it up.
      best.runs = 0;
    } else if (best.runs === 0 || elapsed / runs < best.pace) best = { profile: layers, runs, pace: elapsed / runs };
  }
  const { profile, runs } = best;
  return { profile, runs, ms: profile.reduce((sum, { durationMs }) => sum + durationMs, 0) };
}
