import assert from 'node:assert/strict';
import { test } from 'node:test';
import { file } from './files.mjs';
import {
  assertAccessible,
  assertNear,
  button,
  drop,
  figure,
  openDemo,
  photoOf,
  progressShown,
  tabTo,
  waitForAlert,
} from './site.mjs';

// What ai-edge-litert 2.4.1 finds in the sample, scaled by Pillow. The margins allow for another filter and crop.
const OUTLINE = { left: 180, top: 72, right: 270, bottom: 175 };
const PERSON_SHARE = 0.545;

const waitForFaces = (page, hasText) => page.getByRole('status').filter({ hasText }).waitFor();

/** The box around the contours that are drawn, in the pixels of a picture of this width. */
function drawnOutline(page, pictureWidth) {
  return page.getByRole('img', { name: 'mesh' }).evaluate((canvas, pictureWidth) => {
    const { data, width } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    let box = [Infinity, Infinity, 0, 0];
    for (let i = 0; i < data.length / 4; i++) {
      if (data[4 * i] !== 0x5e || data[4 * i + 1] !== 0xea || data[4 * i + 2] !== 0xd4) continue;
      const [x, y] = [i % width, Math.floor(i / width)];
      box = [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), y];
    }
    return box.map((edge) => (edge * pictureWidth) / width);
  }, pictureWidth);
}

function opaqueShare(page) {
  return page.getByRole('img', { name: 'without its background' }).evaluate((canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    let sum = 0;
    for (let i = 3; i < data.length; i += 4) sum += data[i];
    return sum / 255 / (data.length / 4);
  });
}

export function tryTests() {
  const noise = /willReadFrequently/;

  test('it opens on a result, having fetched nothing of the other parts', async (t) => {
    const { page, requests } = await openDemo(t, '', { noise });
    await waitForFaces(page, '1 face, 468 points');
    assertNear([await opaqueShare(page)], [PERSON_SHARE], 0.03);
    assert.ok((await figure(page, 'A frame')) > 0);
    assert.equal(await page.evaluate('crossOriginIsolated'), true);
    assert.ok((await figure(page, 'Threads')) >= 1);
    assert.match(await progressShown(page), /Downloading the models, .* of 1\.72 MB/);
    assert.deepEqual(
      requests.filter((url) => /elk|litert|ort-|Inspect|Builder|Race/.test(url)),
      [],
    );

    await tabTo(page, page.getByRole('radio', { name: 'None' }));
    await page.keyboard.press('ArrowRight');
    assertNear([await opaqueShare(page)], [1], 0.01);
    await assertAccessible(page);
  });

  test('without isolation: a wrong file and a refused camera get messages, and photos still work', async (t) => {
    const { page } = await openDemo(t, '#try', { isolated: false, noise });
    await waitForFaces(page, '1 face');
    assert.equal(await figure(page, 'Threads'), 1);
    await page.getByText('cross-origin isolated').waitFor();

    await page.getByLabel('Choose a photo').setInputFiles(file('notes.png', 'notes'));
    await waitForAlert(page, "Can't use notes.png: the file isn't a picture");
    await button(page, 'Use the camera').click();
    await waitForAlert(page, "Can't use the camera: permission was refused.");

    await drop(page, await photoOf({ width: 500, height: 300, lefts: [] }));
    await waitForFaces(page, 'No face');
    await drop(page, await photoOf({ width: 500, height: 300, lefts: [0, 250], cut: 100 }));
    await waitForFaces(page, '2 faces, 936 points');
    const { left, top, right, bottom } = OUTLINE;
    assertNear(await drawnOutline(page, 500), [left - 100, top, right + 150, bottom], 6);
    assert.equal(await page.getByRole('alert').count(), 0);
  });

  test('the camera is followed, and is turned off by its button and by leaving', async (t) => {
    const { page } = await openDemo(t, '#try', { noise });
    await page.context().grantPermissions(['camera']);
    await page.evaluate(() => {
      const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
      navigator.mediaDevices.getUserMedia = async (wanted) => (globalThis.camera = await open(wanted));
    });
    const live = page.locator('canvas.mirrored').first();
    for (const stop of [button(page, 'Stop the camera'), page.getByRole('link', { name: 'Build' })]) {
      await button(page, 'Use the camera').click();
      await live.waitFor();
      assertNear(await drawnOutline(page, 512), Object.values(OUTLINE), 6);
      assertNear([await opaqueShare(page)], [PERSON_SHARE], 0.05);
      // It goes on drawing: a canvas that is wiped fills again.
      await live.evaluate((canvas) => (canvas.width = 1));
      await page.locator('canvas.mirrored[width="1"]').waitFor({ state: 'detached' });
      await stop.click();
      await live.waitFor({ state: 'detached' });
      await page.waitForFunction(() => !globalThis.camera.active);
    }
  });
}
