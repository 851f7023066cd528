import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { requireFrom } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from './chromium.mjs';

// What ai-edge-litert 2.4.1 finds in the sample, scaled by Pillow. The margins allow for another scaling filter.
const SAMPLE_FACE = { confidence: 92, box: [94, 94, 180, 82] };
const MARK_COLOUR = [0x5e, 0xea, 0xd4, 0xff];

const vite = requireFrom('demo', 'vite');
const settings = { root: path.join(root, 'demo'), logLevel: 'warn', preview: { host: '127.0.0.1', port: 0 } };
await vite.build(settings);
const server = await vite.preview(settings);
const browser = await launchChromium();
after(() => Promise.all([browser.close(), server.close()]));

const waitForStatus = (page, text) => page.locator('#status', { hasText: text }).waitFor();
const numbersIn = async (page, selector) => (await page.textContent(selector)).match(/[\d.]+/g).map(Number);

async function openDemo(t) {
  const opened = await openPage(browser, server.resolvedUrls.local[0]);
  t.after(() => opened.page.close());
  await waitForStatus(opened.page, 'Found 1 face.');
  return opened;
}

function assertNear(actual, expected, margin) {
  const isNear = expected.every((value, i) => Math.abs(actual[i] - value) <= margin);
  assert.ok(isNear, `${actual} is not within ${margin} of ${expected}`);
}

/** Chooses a grey photo that holds the sample's top middle, with the face, at each of these distances from the left. */
async function chooseCollage(page, lefts) {
  const sample = readFileSync(path.join(root, 'demo/samples/portrait_astronaut.png'), 'base64');
  const png = await page.evaluate(
    async ([sample, lefts]) => {
      const photo = await createImageBitmap(await (await fetch(`data:;base64,${sample}`)).blob());
      const canvas = Object.assign(document.createElement('canvas'), { width: 500, height: 300 });
      const context = canvas.getContext('2d');
      context.fillStyle = 'grey';
      context.fillRect(0, 0, 500, 300);
      for (const left of lefts) context.drawImage(photo, 100, 0, 250, 300, left, 0, 250, 300);
      return canvas.toDataURL().split(',')[1];
    },
    [sample, lefts],
  );
  await page.setInputFiles('#file', { name: 'photo.png', mimeType: 'image/png', buffer: Buffer.from(png, 'base64') });
}

test('the demo opens on the face in the sample, and draws it', async (t) => {
  const { page, messages } = await openDemo(t);
  assertNear(await numbersIn(page, '#confidence'), [SAMPLE_FACE.confidence], 2);
  const [width, height, x, y] = await numbersIn(page, '#box');
  assertNear([width, height, x, y], SAMPLE_FACE.box, 5);

  const onTopEdge = await page.$eval(
    '#photo',
    (canvas, at) => [...canvas.getContext('2d').getImageData(...at.map((v) => (v * canvas.width) / 512), 1, 1).data],
    [x + width / 2, y],
  );
  assert.deepEqual(onTopEdge, MARK_COLOUR);
  assert.equal(await page.evaluate('crossOriginIsolated'), true);
  assert.deepEqual(messages, []);
});

test('a chosen photo may be wide, and hold any number of faces', async (t) => {
  const { page } = await openDemo(t);
  await chooseCollage(page, []);
  await waitForStatus(page, 'Found no face.');
  await chooseCollage(page, [0, 250]);
  await waitForStatus(page, 'Found 2 faces.');
  await chooseCollage(page, [250]);
  await waitForStatus(page, 'Found 1 face.');
  const [width, height, x, y] = SAMPLE_FACE.box;
  assertNear(await numbersIn(page, '#box'), [width, height, x + 150, y], 10);
});

test('a file that is no picture gets a message, and the page goes on working', async (t) => {
  const { page } = await openDemo(t);
  await page.setInputFiles('#file', { name: 'notes.png', mimeType: 'image/png', buffer: Buffer.from('notes') });
  await waitForStatus(page, "isn't a picture");
  await chooseCollage(page, [0]);
  await waitForStatus(page, 'Found 1 face.');
});
