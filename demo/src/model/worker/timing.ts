import type { Inputs, LayerProfile, Model } from 'weftnn';

export interface Timing {
  profile: LayerProfile[];
  /** Of all layers together. */
  ms: number;
}

const TOTAL_MS = 600;
/** Long enough for a mean to get past a coarse clock. */
const BATCH_MS = 40;
const MAX_RUNS = 200;

/** The fastest of several batches of runs. The first are slowed by compiling, and any may be by the graph's layout. */
export async function timeLayers(model: Model, inputs: Inputs): Promise<Timing> {
  await model.run(inputs);
  let best: Timing = { profile: [], ms: Infinity };
  const end = performance.now() + TOTAL_MS;
  do {
    const runs = Math.min(Math.max(Math.ceil(BATCH_MS / best.ms), 1), MAX_RUNS);
    const { layers } = await model.profile(inputs, { runs });
    const ms = layers.reduce((sum, { durationMs }) => sum + durationMs, 0);
    // A coarse clock can miss a single run altogether.
    if (ms < best.ms || best.ms === 0) best = { profile: layers, ms };
  } while (performance.now() < end);
  return best;
}
