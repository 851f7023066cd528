// Times engines against each other in Chromium, each in a page of its own.
import os from 'node:os';
import path from 'node:path';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { root, run } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { serve } from '../browser/server.mjs';

const PEERS = { '.tflite': ['LiteRT.js', 'tfjs-tflite'], '.onnx': ['onnxruntime-web'] };
// Without isolation, browsers coarsen their timers.
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

/** The command-line options that every benchmark has. */
export const COMMON_OPTIONS = {
  only: { type: 'string', default: '' },
  'js-flags': { type: 'string' },
  'no-build': { type: 'boolean' },
};

export const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);
export const geometricMean = (values) => Math.exp(values.reduce((sum, x) => sum + Math.log(x), 0) / values.length);

/** Other work on the machine only ever adds time, so the fast end of the samples is the steady one. */
const fastestDecile = (samples) => samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 10)];
const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));

export function choose(cases, only) {
  const chosen = cases.filter(({ name }) => new RegExp(only, 'i').test(name));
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

export async function withBrowser(options, body) {
  if (!options['no-build']) run(process.execPath, ['wasm/toolchain/build.mjs']);
  const browser = await launchChromium(options['js-flags'] ? [`--js-flags=${options['js-flags']}`] : []);
  console.log(`Chromium ${browser.version()}, ${os.cpus()[0].model}, one thread\n`);
  try {
    await body(browser);
  } finally {
    await browser.close();
  }
}

/** A page for each engine, opened when it is first called. They can load the models in one folder. */
export class Pages {
  #pages = new Map();

  constructor(browser, models) {
    const folders = {
      '': path.join(root, 'tests/bench/page'),
      dist: path.join(root, 'dist'),
      peers: npmModules('tests/bench'),
      samples: path.join(root, 'demo/samples'),
      model: models,
    };
    this.open = async () => (await openPage(browser, await serve(folders, ISOLATION))).page;
  }

  /** Calls a method of page/timing.js. */
  async call(engine, ...args) {
    if (!this.#pages.has(engine)) this.#pages.set(engine, await this.open());
    return this.#pages.get(engine).evaluate(([method, ...rest]) => globalThis.bench[method](...rest), args);
  }

  async close() {
    for (const page of this.#pages.values()) await page.close();
  }
}

/** The times and outputs of weftnn, and of the fastest peer that can run the model. */
export async function contest(pages, { file, inputs }, { warmUpMs, rounds, roundMs }) {
  const start = async (engine) => {
    const firstMs = await pages.call(engine, 'start', engine, `/model/${path.basename(file)}`, inputs);
    await pages.call(engine, 'sample', warmUpMs);
    return { engine, firstMs, samples: [], outputs: await pages.call(engine, 'outputs') };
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
    for (const { engine, samples } of sides) samples.push(...(await pages.call(engine, 'sample', roundMs)));
  }
  const [ours, ...peers] = sides.map((side) => ({ ...side, ms: fastestDecile(side.samples) }));
  return [ours, peers.sort((a, b) => a.ms - b.ms)[0]];
}
