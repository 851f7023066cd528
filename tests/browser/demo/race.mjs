import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { npyFile, onnxWithData, weftFile } from './files.mjs';
import {
  CUT_NOISE,
  assertAccessible,
  assertNear,
  button,
  drop,
  figure,
  goTo,
  heading,
  importSource,
  openDemo,
  photoOf,
  progressShown,
  siteFolder,
  tabTo,
  waitForAlert,
} from './site.mjs';

/** LiteRT.js logs its start, and that it finds no GPU. */
const noise = new RegExp(`^(INFO|WARNING|ERROR): |WebGPU|adapter|${CUT_NOISE.source}`);

const measure = (page, name) => page.getByRole('group', { name });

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

    await goTo(page, 'Build');
    await heading(page, 'Build a network').waitFor();
    await page.goBack();
    await page.getByText('The outputs agree').waitFor();
    await drop(page, await photoOf({ width: 40, height: 30 }));
    await page.getByText('1 input photo').waitFor();
    assert.equal(await page.getByRole('alert').or(page.getByText('The outputs agree')).count(), 0);
  });

  test('without isolation: a peer, an input and a download that fail are told apart, and onnxruntime-web then runs external data', async (t) => {
    const { page, requests, network } = await openDemo(t, '#race', { isolated: false, noise });
    await page
      .getByLabel('Open a model')
      .setInputFiles(weftFile('own.weft', { shape: [2] }, (net, x) => net.addSoftmaxLayer({}, x)));
    await startRace(page, 'own.weft');
    await page.getByRole('heading', { name: "LiteRT.js can't load this model" }).waitFor();
    await waitForAlert(page, /^LiteRT\.js: \w/);
    assert.deepEqual(await measure(page, 'One run').locator('dt').allTextContents(), ['weftnn']);

    await page.getByLabel('Open a model').setInputFiles(onnxWithData);
    await page.getByRole('heading', { name: 'add.onnx' }).waitFor();
    await drop(page, npyFile('x.npy', '<f4', [3], Float32Array.of(1, 2, 3)));
    await page.getByText('x.npy').first().waitFor();
    await startRace(page, 'add.onnx');
    await waitForAlert(page, /Can't race: the model doesn't run on these inputs.*\[3\]/);

    await drop(page, npyFile('two.npy', '<f4', [2], Float32Array.of(1, 2)));
    await page.getByText('two.npy').first().waitFor();
    network.cut = /ort-.*wasm$/;
    await startRace(page, 'add.onnx');
    await waitForAlert(page, /Can't race: the download of ort-.* failed/);
    network.cut = undefined;
    requests.length = 0;
    await button(page, 'Try again').click();
    await assertScores(page, requests, 'onnxruntime-web', /onnxruntime|ort-/, 1);
  });

  test('a loss, a tie and a disagreement are called what they are', async () => {
    const { agreementOf, verdictOf } = await importSource('race/verdict.ts');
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
    const failed = (name, stage) => ({ name, failure: { stage } });
    assert.equal(
      verdictOf({ scores: [failed('weftnn', 'run'), failed('peer', 'load')] }),
      "weftnn failed on these inputs, and peer can't load this model",
    );

    const { differenceBetween } = await importSource('race/agreement.ts');
    const tensor = (...values) => ({ type: 'float32', shape: [values.length], data: Float32Array.from(values) });
    const compare = (ours, theirs, isQuantized) => agreementOf(differenceBetween(ours, theirs), isQuantized);
    const [ours, theirs] = [5, 4].map((value) => ({ same: tensor(1), a: tensor(3, value) }));
    assert.equal(compare(ours, theirs), "The outputs differ: 'a' by up to 1, and by 20.0% of its norm.");
    assert.match(compare(ours, theirs, true), /is quantized/);
    const mask = (value) => ({ mask: tensor(...Array(10_000).fill(value)) });
    assert.equal(compare(mask(1e-7), mask(0)), "The outputs agree. The largest difference is 1e-7, in 'mask'.");
    assert.match(compare(mask(1e-4), mask(0)), /differ: 'mask' by up to 1e-4/);
    assert.match(compare({ a: tensor(3, NaN) }, { a: tensor(3, 4) }), /differ: in the size of 'a'/);
    assert.match(compare({ a: tensor(3) }, { a: tensor(3, 4) }), /differ: in/);
    assert.match(compare({ a: tensor(3), b: tensor(3) }, { a: tensor(3) }), /differ: in the size of 'b'/);
    assert.match(compare({ a: tensor(NaN, 1), b: tensor(2) }, { c: tensor(2), d: tensor(NaN, 1) }), /agree exactly/);
  });
}
