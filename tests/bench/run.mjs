// Times real models beside LiteRT.js and onnxruntime-web in Chromium, and prints a Markdown table.
import path from 'node:path';
import { parseArgs } from 'node:util';
import { main } from '../../wasm/toolchain/process.mjs';
import {
  COMMON_OPTIONS,
  choose,
  contest,
  difference,
  geometricMean,
  Pages,
  printRow,
  withBrowser,
} from './contest.mjs';
import { models } from './models.mjs';

const TOLERANCE = 1e-3;

async function report(browser, chosen, rounds) {
  printRow('Model', 'Peer', 'Peer, ms', 'weftnn, ms', 'Speed-up', 'First result, ms: peer, weftnn', 'Difference');
  console.log('|---|---|--:|--:|--:|--:|--:|');
  const speedUps = new Map();
  for (const model of chosen) {
    // New pages, so that the first result includes each engine's own start.
    const pages = new Pages(browser, path.dirname(model.file));
    const [ours, peer] = await contest(pages, model, { warmUpMs: 1000, rounds, roundMs: 100 });
    await pages.close();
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
    console.log(`Geometric mean against ${peer}: ${geometricMean(values).toFixed(2)}x`);
  }
}

await main(async () => {
  const { values: options } = parseArgs({ options: { ...COMMON_OPTIONS, rounds: { type: 'string', default: '10' } } });
  const rounds = Number(options.rounds);
  if (!(rounds >= 1)) throw new Error(`--rounds takes a positive number, not ${options.rounds}`);
  const located = choose(models, options.only).map((model) => ({ ...model, file: model.locate() }));
  await withBrowser(options, (browser) => report(browser, located, rounds));
});
