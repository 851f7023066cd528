// Times real models beside LiteRT.js and onnxruntime-web, and prints Markdown tables.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { main } from '../../wasm/toolchain/process.mjs';
import { choose, contest, difference, geometricMean, median, printRow } from './contest.mjs';
import { GENERATION_OPTIONS, planGeneration } from './generation.mjs';
import { COMMON_OPTIONS, withHosts } from './hosts.mjs';
import { models } from './models.mjs';

const TOLERANCE = 1e-3;
const LANGUAGE_MODEL = { name: 'SmolLM2', group: 'Generating text' };

const times = (ratio) => `${ratio.toFixed(2)}x`;

function summarize(rows) {
  printRow('Models', 'Speed-up: geometric mean', 'Median', 'Least', 'First result: geometric mean', 'Median');
  console.log('|---|--:|--:|--:|--:|--:|');
  for (const group of new Set([...rows.map((row) => row.group), 'All'])) {
    const members = rows.filter((row) => group === 'All' || row.group === group);
    const [warm, first] = [members.map(({ speedUp }) => speedUp), members.map(({ sooner }) => sooner)];
    const figures = [geometricMean(warm), median(warm), Math.min(...warm), geometricMean(first), median(first)];
    printRow(`${group} (${members.length})`, ...figures.map(times));
  }
}

async function report(hostFor, chosen, settings) {
  printRow(
    'Model',
    'Peer',
    'Peer, ms',
    'weftnn, ms',
    'Speed-up',
    'First result, ms: peer',
    'weftnn',
    'Sooner by',
    'Difference',
  );
  console.log('|---|---|--:|--:|--:|--:|--:|--:|--:|');
  const rows = [];
  for (const model of chosen) {
    // A new host, so that the first result includes each engine's own start.
    const host = hostFor(path.dirname(model.file));
    const [ours, peer] = await contest(host, model, { warmUpMs: 700, roundMs: 80, ...settings });
    await host.close();
    const [speedUp, sooner] = [peer.ms / ours.ms, peer.firstMs / ours.firstMs];
    const error = difference(ours.outputs, peer.outputs);
    const agrees = error <= (model.tolerance ?? TOLERANCE);
    if (agrees) rows.push({ group: model.group ?? 'All', speedUp, sooner });
    else process.exitCode = 1;
    printRow(
      model.name,
      peer.engine,
      ...[peer.ms.toPrecision(3), ours.ms.toPrecision(3), times(speedUp)],
      ...[peer.firstMs.toFixed(), ours.firstMs.toFixed(), times(sooner)],
      `${error.toExponential(0)}${agrees ? '' : ' **disagrees**'}`,
    );
  }
  console.log();
  if (rows.length > 0) summarize(rows);
  console.log();
}

function readCount(options, name) {
  if (!/^[1-9]\d*$/.test(options[name])) throw new Error(`--${name} takes a positive number, not ${options[name]}`);
  return Number(options[name]);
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
      threads: { type: 'string', default: '1' },
    },
  });
  const [rounds, threads] = [readCount(options, 'rounds'), readCount(options, 'threads')];
  const isUsual = !options.models && !options.node && options.browser === 'Chromium' && threads === 1;
  const listed = options.models ? readModels(options.models) : models;
  const chosen = choose(isUsual ? [...listed, LANGUAGE_MODEL] : listed, options.only);
  const generate = chosen.includes(LANGUAGE_MODEL) && planGeneration(options);
  const located = chosen.filter(({ locate }) => locate).map((model) => ({ ...model, file: model.locate() }));
  // The TFLite peers need a page.
  const runnable = located.filter(({ file }) => !options.node || file.endsWith('.onnx'));
  await withHosts(options, async (hostFor, browser) => {
    if (runnable.length > 0) await report(hostFor, runnable, { rounds, threads });
    if (generate) await generate(browser, rounds);
  });
});
