// Times real models beside LiteRT.js and onnxruntime-web, and prints Markdown tables.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { main } from '../../wasm/toolchain/process.mjs';
import { choose, contest, difference, geometricMean, printRow } from './contest.mjs';
import { GENERATION_OPTIONS, planGeneration } from './generation.mjs';
import { COMMON_OPTIONS, withHosts } from './hosts.mjs';
import { models } from './models.mjs';

const TOLERANCE = 1e-3;
const LANGUAGE_MODEL = { name: 'SmolLM2' };

async function report(hostFor, chosen, rounds) {
  printRow('Model', 'Peer', 'Peer, ms', 'weftnn, ms', 'Speed-up', 'First result, ms: peer, weftnn', 'Difference');
  console.log('|---|---|--:|--:|--:|--:|--:|');
  const speedUps = new Map();
  for (const model of chosen) {
    // A new host, so that the first result includes each engine's own start.
    const host = hostFor(path.dirname(model.file));
    const [ours, peer] = await contest(host, model, { warmUpMs: 1000, rounds, roundMs: 100 });
    await host.close();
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
  console.log();
}

/** A JSON list of `{ name, file, inputs }`, with each file's path from the list's folder. */
function readModels(list) {
  const locateBeside = (model) => ({ ...model, locate: () => path.resolve(path.dirname(list), model.file) });
  return JSON.parse(readFileSync(list, 'utf8')).map(locateBeside);
}

await main(async () => {
  const { values: options } = parseArgs({
    options: {
      ...COMMON_OPTIONS,
      ...GENERATION_OPTIONS,
      node: { type: 'boolean' },
      models: { type: 'string' },
      rounds: { type: 'string', default: '10' },
    },
  });
  const rounds = Number(options.rounds);
  if (!(rounds >= 1)) throw new Error(`--rounds takes a positive number, not ${options.rounds}`);
  const listed = options.models ? readModels(options.models) : models;
  const chosen = choose(options.models || options.node ? listed : [...listed, LANGUAGE_MODEL], options.only);
  const generate = chosen.includes(LANGUAGE_MODEL) && planGeneration(options);
  const located = chosen.filter(({ locate }) => locate).map((model) => ({ ...model, file: model.locate() }));
  // The TFLite peers need a page.
  const runnable = located.filter(({ file }) => !options.node || file.endsWith('.onnx'));
  await withHosts(options, async (hostFor, browser) => {
    if (runnable.length > 0) await report(hostFor, runnable, rounds);
    if (generate) await generate(browser, rounds);
  });
});
