// Times a language model: its tokens a second under transformers.js, and one step beside the limit of memory.
import { existsSync, mkdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { condaPrefix } from '../../wasm/toolchain/packages.mjs';
import { root, run } from '../../wasm/toolchain/process.mjs';
import { openPage } from '../browser/chromium.mjs';
import { ISOLATION, serve } from '../browser/server.mjs';
import { median, printRow } from './contest.mjs';
import { MODEL, exportModel } from './generation/export.mjs';

/** transformers.js's names, and its files. */
const DTYPES = { fp32: 'model', q8: 'model_quantized', fp16: 'model_fp16', q4: 'model_q4', q4f16: 'model_q4f16' };
const WARM_UP_TOKENS = 12;
const TOKENS_PER_ROUND = 4;

const scripts = path.join(import.meta.dirname, 'generation');

export const GENERATION_OPTIONS = {
  exports: { type: 'string' },
  dtype: { type: 'string', default: 'fp32,q8,fp16,q4' },
  part: { type: 'string', default: 'text,step' },
  tokens: { type: 'string', default: '480' },
  alone: { type: 'boolean' },
};

/** A new page, in which `call` runs a function that a script exports. */
async function openScript(browser, site, script) {
  const { page } = await openPage(browser, site);
  const call = (name, argument) =>
    page.evaluate(async ([url, key, value]) => (await import(url))[key](value), [`/scripts/${script}`, name, argument]);
  return { call, close: () => page.close() };
}

async function generateOn(browser, sites, dtype, promptTokens, rounds) {
  const newTokens = 1 + WARM_UP_TOKENS + rounds * TOKENS_PER_ROUND;
  const sides = [];
  for (const site of sites) {
    const side = await openScript(browser, site, 'under-transformers.js');
    const length = await side.call('start', { name: MODEL, dtype, promptTokens, newTokens });
    const promptMs = await side.call('advance', 1);
    await side.call('advance', WARM_UP_TOKENS);
    sides.push({ ...side, length, promptMs, samples: [] });
  }
  // In turns, so that a slow spell of the machine hits both.
  for (let round = 0; round < rounds; round++) {
    for (const { call, samples } of sides) samples.push(await call('advance', TOKENS_PER_ROUND));
  }
  for (const side of sides) {
    side.rate = (1000 * TOKENS_PER_ROUND) / median(side.samples);
    side.text = await side.call('text');
    await side.close();
  }
  return sides;
}

async function reportGeneration(browser, { folder, dtypes, tokens, alone }, rounds) {
  const { RUNTIMES, serveApp } = await import('../ort/site.mjs');
  const sites = [];
  for (const runtime of alone ? ['weftnn'] : RUNTIMES) {
    sites.push(await serveApp('transformers', runtime, { models: folder, scripts }, ISOLATION));
  }
  const titles = ['Peer, tokens/s', 'weftnn, tokens/s', 'Speed-up', 'Prompt, s: peer, weftnn', 'Text'];
  printRow('SmolLM2-135M under transformers.js', ...titles);
  console.log('|---|--:|--:|--:|--:|---|');
  for (const dtype of dtypes) {
    const [ours, peer] = await generateOn(browser, sites, dtype, tokens, rounds);
    const isSame = ours.text === peer?.text;
    // Narrower numbers are rounded in other places by each runtime, and one token that tips changes all the rest.
    const isWrong = peer && !isSame && dtype === 'fp32';
    if (isWrong) process.exitCode = 1;
    printRow(
      `${dtype}, after ${ours.length} tokens`,
      peer?.rate.toFixed(1) ?? '',
      ours.rate.toFixed(1),
      peer ? `${(ours.rate / peer.rate).toFixed(2)}x` : '',
      (peer ? [peer, ours] : [ours]).map(({ promptMs }) => (promptMs / 1000).toFixed(1)).join(', '),
      peer
        ? (isSame && 'the same') || (isWrong ? '**disagrees**' : 'differs')
        : `${JSON.stringify(ours.text.slice(0, 40))}`,
    );
  }
}

async function reportSteps(browser, { folder, fileOf, dtypes, tokens }, rounds) {
  const built = path.join(root, 'build/bench');
  mkdirSync(built, { recursive: true });
  const reader = [path.join(scripts, 'read-memory.wat'), '-o', path.join(built, 'read-memory.wasm')];
  run(path.join(condaPrefix('binaryen'), 'bin/wasm-as'), ['--enable-simd', ...reader]);
  const site = await serve({ '': scripts, scripts, built, dist: path.join(root, 'dist'), models: folder }, ISOLATION);
  printRow('SmolLM2-135M through `state`', 'Weights and cache, MB', 'Reading them, ms', 'A step, ms', 'Ratio');
  console.log('|---|--:|--:|--:|--:|');
  for (const dtype of dtypes) {
    const side = await openScript(browser, site, 'through-state.js');
    // The embedding is also the last layer's weights, so a step reads the whole file.
    const model = { url: `/models/${path.relative(folder, fileOf(dtype))}`, fileBytes: statSync(fileOf(dtype)).size };
    const { bytes, times } = await side.call('timeSteps', { ...model, length: tokens, rounds });
    await side.close();
    const [readMs, stepMs] = ['read', 'step'].map((key) => median(times.map((round) => round[key])));
    const figures = [(bytes / 1e6).toFixed(), readMs.toFixed(1), stepMs.toFixed(1), `${(stepMs / readMs).toFixed(2)}x`];
    printRow(`${dtype}, after ${tokens} tokens`, ...figures);
  }
}

const PARTS = { text: reportGeneration, step: reportSteps };

/** An option's items, which must be keys of `known`. */
function listOf(options, name, known) {
  const items = options[name].split(',');
  const unknown = items.find((item) => !Object.hasOwn(known, item));
  if (unknown !== undefined) throw new Error(`--${name} takes some of ${Object.keys(known).join()}, not '${unknown}'`);
  return items;
}

/** Checks the options and finds the model. Returns a function of a browser and a number of rounds, which reports. */
export function planGeneration(options) {
  const dtypes = listOf(options, 'dtype', DTYPES);
  const parts = listOf(options, 'part', PARTS);
  const tokens = Number(options.tokens);
  if (!(Number.isInteger(tokens) && tokens >= 32)) throw new Error(`--tokens takes 32 or more, not ${options.tokens}`);
  const folder = options.exports ? path.resolve(options.exports) : exportModel();
  const fileOf = (dtype) => path.join(folder, MODEL, 'onnx', `${DTYPES[dtype]}.onnx`);
  const missing = dtypes.map(fileOf).find((file) => !existsSync(file));
  if (missing) throw new Error(`There is no ${missing}`);
  const plan = { folder, fileOf, dtypes, tokens, alone: options.alone };
  return async (browser, rounds) => {
    for (const part of parts) {
      await PARTS[part](browser, plan, rounds);
      console.log();
    }
  };
}
