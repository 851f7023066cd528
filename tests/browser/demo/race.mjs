import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../../wasm/toolchain/process.mjs';
import { onnxWithData, weftFile } from './files.mjs';
import {
  assertAccessible,
  assertNear,
  button,
  figure,
  openDemo,
  progressShown,
  siteFolder,
  tabTo,
  vite,
  waitForAlert,
} from './site.mjs';

/** LiteRT.js logs its start, and that it finds no GPU. */
const noise = /^(INFO|WARNING|ERROR): |WebGPU|adapter/;

const measure = (page, name) => page.getByRole('group', { name });
const importSource = async (file) => (await vite.runnerImport(path.join(root, 'demo/src/race', file))).module;

async function startRace(page, modelName) {
  await page.getByRole('heading', { name: modelName }).waitFor();
  await tabTo(page, button(page, 'Start the race'));
  await page.keyboard.press('Enter');
}

/** Checks the sizes shown against the files that the server was asked for. */
async function assertScores(page, requests, peer, peerFiles, threads) {
  await page.getByText('The outputs agree').waitFor();
  const fetched = [...new Set(requests)].filter((url) => !/contestant|classic-worker|\.png$/.test(url));
  for (const name of ['weftnn', peer]) {
    assert.ok((await figure(measure(page, 'One run'), name)) >= 0);
    const files = fetched.filter((url) => peerFiles.test(url) === (name === peer));
    const bytes = files.reduce(
      (sum, url) => sum + statSync(path.join(siteFolder, 'assets', path.basename(url))).size,
      0,
    );
    const text = await measure(page, 'Download').locator(`dt:text-is("${name}") + dd .note`).textContent();
    assertNear([(parseFloat(text) * (text.includes('MB') ? 1e6 : 1e3)) / bytes], [1], 0.01);
  }
  assert.match(await measure(page, 'One run').textContent(), new RegExp(`${peer}.* on ${threads} thread`));
}

export function raceTests() {
  test('against LiteRT.js with threads, which is fetched only on the click', async (t) => {
    const { page, requests } = await openDemo(t, '#race', { noise });
    const threads = Math.min(await page.evaluate('navigator.hardwareConcurrency'), 2);
    await page.getByLabel('Threads').selectOption(String(threads));
    assert.deepEqual(
      requests.splice(0).filter((url) => /litert|ort-/.test(url)),
      [],
    );
    await startRace(page, 'face_detection_short_range.tflite');
    await assertScores(page, requests, 'LiteRT.js', /litert/, threads);
    assert.match(await progressShown(page), /Downloading LiteRT\.js, .* of 9\.\d+ MB/);
    await assertAccessible(page);
  });

  test('without isolation: a peer that fails says why, and onnxruntime-web then runs external data', async (t) => {
    const { page, requests } = await openDemo(t, '#race', { isolated: false, noise });
    await page
      .getByLabel('Open a model')
      .setInputFiles(weftFile('own.weft', { shape: [2] }, (net, x) => net.addSoftmaxLayer({}, x)));
    await startRace(page, 'own.weft');
    await page.getByRole('heading', { name: "LiteRT.js can't run this model" }).waitFor();
    await waitForAlert(page, /^LiteRT\.js: \w/);
    assert.deepEqual(await measure(page, 'One run').locator('dt').allTextContents(), ['weftnn']);

    await page.getByLabel('Open a model').setInputFiles(onnxWithData);
    await page.getByRole('heading', { name: 'add.onnx' }).waitFor();
    requests.length = 0;
    await startRace(page, 'add.onnx');
    await assertScores(page, requests, 'onnxruntime-web', /onnxruntime|ort-/, 1);
  });

  test('a loss, a tie and a disagreement are called what they are', async () => {
    const { agreementOf, verdictOf } = await importSource('verdict.ts');
    const verdict = (ours, theirs) =>
      verdictOf({
        scores: [
          { name: 'weftnn', ms: ours },
          { name: 'peer', ms: theirs },
        ],
      });
    assert.equal(verdict(1, 2.5), 'weftnn is 2.5× as fast as peer');
    assert.equal(verdict(3, 2), 'peer is 1.5× as fast as weftnn');
    assert.equal(verdict(1, 1.02), 'Too close to call');
    assert.equal(verdict(undefined, 1), "weftnn can't run this model");

    const { differenceBetween } = await importSource('agreement.ts');
    const tensor = (...values) => ({ type: 'float32', shape: [values.length], data: Float32Array.from(values) });
    const compare = (ours, theirs) => agreementOf(differenceBetween(ours, theirs)).text;
    assert.match(compare({ a: tensor(3, 5) }, { a: tensor(3, 4) }), /differ, by 20\.0%/);
    assert.match(compare({ a: tensor(3, NaN) }, { a: tensor(3, 4) }), /differ in/);
    assert.match(compare({ a: tensor(3) }, { a: tensor(3, 4) }), /differ in/);
    assert.match(compare({ a: tensor(NaN, 1), b: tensor(2) }, { c: tensor(2), d: tensor(NaN, 1) }), /agree exactly/);
  });
}
