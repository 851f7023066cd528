// Times the built package beside LiteRT.js and onnxruntime-web in Chromium, and prints a Markdown table.
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { main, root, run } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { serve } from '../browser/server.mjs';
import { models } from './models.mjs';

const PEERS = { '.tflite': 'LiteRT.js', '.onnx': 'onnxruntime-web' };
const WARM_UP_MS = 1000;
const ROUND_MS = 100;
const TOLERANCE = 1e-3;
// Without isolation, browsers coarsen their timers.
const ISOLATION = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

/** Other work on the machine only ever adds time, so the fast end of the samples is the steady one. */
const fastestDecile = (samples) => samples.toSorted((a, b) => a - b)[Math.floor(samples.length / 10)];
const norm = (values) => Math.sqrt(values.reduce((sum, value) => sum + value * value, 0));
const printRow = (...cells) => console.log(`| ${cells.join(' | ')} |`);

/** The largest difference in any output, as a share of that output's norm. An output near zero counts as 0.001. */
function difference(ours, theirs) {
  const shares = Object.entries(theirs).map(([name, expected]) => {
    const actual = ours[name];
    if (actual?.length !== expected.length) return Infinity;
    return norm(expected.map((value, i) => value - actual[i])) / Math.max(norm(expected), 1e-3);
  });
  return Math.max(...shares);
}

async function compare(browser, { file, inputs }, rounds) {
  const folders = {
    '': path.join(root, 'tests/bench/page'),
    dist: path.join(root, 'dist'),
    peers: npmModules('tests/bench'),
    samples: path.join(root, 'demo/samples'),
    model: path.dirname(file),
  };
  const url = await serve(folders, ISOLATION);
  const sample = (page, ms) => page.evaluate((ms) => globalThis.bench.sample(ms), ms);
  const sides = [];
  for (const engine of ['weftnn', PEERS[path.extname(file)]]) {
    const { page } = await openPage(browser, url);
    const start = [engine, `/model/${path.basename(file)}`, inputs];
    const firstMs = await page.evaluate((start) => globalThis.bench.start(...start), start);
    await sample(page, WARM_UP_MS);
    sides.push({ engine, page, firstMs, samples: [] });
  }
  // In turns, so that a slow spell of the machine hits both.
  for (let round = 0; round < rounds; round++) {
    for (const { page, samples } of sides) samples.push(...(await sample(page, ROUND_MS)));
  }
  for (const side of sides) {
    side.ms = fastestDecile(side.samples);
    side.outputs = await side.page.evaluate(() => globalThis.bench.outputs());
    await side.page.close();
  }
  return sides;
}

async function report(browser, chosen, rounds) {
  console.log(`Chromium ${browser.version()}, ${os.cpus()[0].model}, one thread\n`);
  printRow('Model', 'Peer', 'Peer, ms', 'weftnn, ms', 'Speed-up', 'First result, ms: peer, weftnn', 'Difference');
  console.log('|---|---|--:|--:|--:|--:|--:|');
  const speedUps = new Map();
  for (const model of chosen) {
    const [ours, peer] = await compare(browser, model, rounds);
    const [speedUp, error] = [peer.ms / ours.ms, difference(ours.outputs, peer.outputs)];
    const agrees = error <= TOLERANCE;
    if (agrees) speedUps.set(peer.engine, [...(speedUps.get(peer.engine) ?? []), speedUp]);
    else process.exitCode = 1;
    printRow(
      model.name,
      peer.engine,
      peer.ms.toPrecision(3),
      ours.ms.toPrecision(3),
      `${speedUp.toFixed(2)}x`,
      `${peer.firstMs.toFixed()}, ${ours.firstMs.toFixed()}`,
      `${error.toExponential(0)}${agrees ? '' : ' **disagrees**'}`,
    );
  }
  console.log();
  for (const [peer, values] of speedUps) {
    const mean = values.reduce((product, value) => product * value) ** (1 / values.length);
    console.log(`Geometric mean against ${peer}: ${mean.toFixed(2)}x`);
  }
}

await main(async () => {
  const { values: options } = parseArgs({
    options: {
      only: { type: 'string', default: '' },
      rounds: { type: 'string', default: '10' },
      'js-flags': { type: 'string' },
      'no-build': { type: 'boolean' },
    },
  });
  const rounds = Number(options.rounds);
  if (!(rounds >= 1)) throw new Error(`--rounds takes a positive number, not ${options.rounds}`);
  const chosen = models.filter(({ name }) => new RegExp(options.only, 'i').test(name));
  if (chosen.length === 0) throw new Error(`No model matches --only ${options.only}`);
  if (!options['no-build']) run(process.execPath, ['wasm/toolchain/build.mjs']);
  const located = chosen.map((model) => ({ ...model, file: model.locate() }));

  const browser = await launchChromium(options['js-flags'] ? [`--js-flags=${options['js-flags']}`] : []);
  try {
    await report(browser, located, rounds);
  } finally {
    await browser.close();
  }
});
