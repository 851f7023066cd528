// Times engines against each other, each on a side of its own.
import path from 'node:path';

const PEERS = { '.tflite': ['LiteRT.js', 'tfjs-tflite'], '.onnx': ['onnxruntime-web'] };

export const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);
export const geometricMean = (values) => Math.exp(values.reduce((sum, x) => sum + Math.log(x), 0) / values.length);
export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(values.length - 1) >> 1] + sorted[values.length >> 1]) / 2;
}

/** Other work on the machine only ever adds time, so the fast end of the samples is the steady one. */
const fastestDecile = (samples) => samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 10)];
const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));

export function choose(cases, only) {
  const chosen = cases.filter(({ name, group = name }) =>
    [name, group].some((text) => new RegExp(only, 'i').test(text)),
  );
  if (chosen.length === 0) throw new Error(`Nothing matches --only ${only}`);
  return chosen;
}

/** The largest difference in any output, as a share of that output's norm. An output near zero counts as 0.001. */
export function difference(ours, theirs) {
  const shares = Object.entries(theirs).map(([name, expected]) => {
    const actual = ours[name];
    if (actual?.length !== expected.length) return Infinity;
    return norm(expected.map((value, i) => value - actual[i])) / Math.max(norm(expected), 1e-3);
  });
  return Math.max(...shares);
}

/** The times and outputs of weftnn, and of the fastest peer that can run the model, with any peer's soonest start. */
export async function contest(host, { file, inputs }, { warmUpMs, rounds, roundMs, threads = 1 }) {
  const start = async (engine) => {
    const firstMs = await host.call(engine, 'start', engine, `/model/${path.basename(file)}`, inputs, threads);
    await host.call(engine, 'sample', warmUpMs);
    return { engine, firstMs, samples: [], outputs: await host.call(engine, 'outputs') };
  };
  const sides = [await start('weftnn')];
  const refusals = [];
  for (const engine of PEERS[path.extname(file)]) {
    await start(engine).then(
      (side) => sides.push(side),
      (error) => refusals.push(error.message),
    );
  }
  if (sides.length === 1) throw new Error(`No peer runs it: ${refusals[0]}`);
  // In turns, so that a slow spell of the machine hits all.
  for (let round = 0; round < rounds; round++) {
    for (const { engine, samples } of sides) samples.push(...(await host.call(engine, 'sample', roundMs)));
  }
  const [ours, ...peers] = sides.map((side) => ({ ...side, ms: fastestDecile(side.samples) }));
  const firstMs = Math.min(...peers.map((peer) => peer.firstMs));
  return [ours, { ...peers.sort((a, b) => a.ms - b.ms)[0], firstMs }];
}
