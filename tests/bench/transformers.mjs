// Times transformers.js on onnxruntime-web and on weftnn/ort in Chromium, and prints a Markdown table.
// Uses dist/ as it stands.
import { readFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { main } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { MINILM, RUNTIMES, modelFolder, serveApp } from '../ort/site.mjs';
import { median } from './contest.mjs';

const ROUNDS = 3;
const TEXTS = [1, 18].map((count) => 'The cat sat on the mat. '.repeat(count));

async function measure([model, dtype, texts]) {
  const extract = await globalThis.transformers.pipeline('feature-extraction', model, { dtype });
  const embed = (text) => extract(text, { pooling: 'mean', normalize: true });
  await embed(texts[0]);
  const times = [performance.now()];
  for (const text of texts) {
    let mean;
    // The first second warms up.
    for (let second = 0; second < 2; second++) {
      const start = performance.now();
      let calls = 0;
      for (; performance.now() < start + 1000; calls++) await embed(text);
      mean = (performance.now() - start) / calls;
    }
    times.push(mean);
  }
  return { times, tokens: texts.map((text) => extract.tokenizer.encode(text).length) };
}

/** In a new browser, which has compiled nothing yet. */
async function visit(url, dtype) {
  const browser = await launchChromium();
  try {
    const { page } = await openPage(browser, url);
    return { version: browser.version(), ...(await page.evaluate(measure, [MINILM, dtype, TEXTS])) };
  } finally {
    await browser.close();
  }
}

async function gzippedKilobytes(site, urls) {
  let total = 0;
  for (const url of urls) total += gzipSync(await (await fetch(new URL(url, site))).arrayBuffer()).length;
  return Math.round(total / 1000);
}

await main(async () => {
  const models = modelFolder();
  const sites = [];
  for (const runtime of RUNTIMES) {
    const code = new Set();
    const record = (url) => url.startsWith('/models/') || code.add(url);
    sites.push({ runtime, code, url: await serveApp('transformers', runtime, { models }, {}, record) });
  }
  console.log('| Model | Runtime | First result, ms | Short text, ms | Long text, ms | Code, KB |');
  console.log('|---|---|--:|--:|--:|--:|');
  let last;
  for (const [dtype, file] of [
    ['q8', 'model_quantized.onnx'],
    ['fp32', 'model.onnx'],
  ]) {
    const megabytes = Math.round(readFileSync(path.join(models, MINILM, 'onnx', file)).length / 1e6);
    const visits = sites.map(() => []);
    // In turns, so that a slow spell of the machine hits both.
    for (let round = 0; round < ROUNDS; round++) {
      for (const [i, { url }] of sites.entries()) visits[i].push((last = await visit(url, dtype)).times);
    }
    for (const [i, { runtime, url, code }] of sites.entries()) {
      const times = [0, 1, 2].map((k) => median(visits[i].map((each) => each[k])).toFixed(k ? 1 : 0));
      console.log(
        `| ${dtype}, ${megabytes} MB | ${runtime} | ${times.join(' | ')} | ${await gzippedKilobytes(url, [...code])} |`,
      );
    }
  }
  console.log(`\nChromium ${last.version}, ${os.cpus()[0].model}, one thread; ${last.tokens.join(' and ')} tokens`);
});
