import assert from 'node:assert/strict';
import { test } from 'node:test';
import { OUTLINE, PERSON_SHARE, measureOpacity } from '../portrait.mjs';
import { file, onnxWithData } from './files.mjs';
import {
  CUT_NOISE,
  assertAccessible,
  assertNear,
  button,
  drop,
  figure,
  goTo,
  heading,
  openDemo,
  photoOf,
  progressShown,
  tabTo,
  waitForAlert,
  waitForSight,
} from './site.mjs';

export const waitForFaces = (page, hasText) => page.getByRole('status').filter({ hasText }).waitFor();

/** The box around the contours that are drawn from `start` to `end`, in the pixels of a picture of this width. */
function drawnOutline(page, pictureWidth, [start, end] = [0, pictureWidth]) {
  return page.getByRole('img', { name: 'mesh' }).evaluate(
    (canvas, [pictureWidth, start, end]) => {
      const { data, width } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
      let box = [Infinity, Infinity, 0, 0];
      for (let i = 0; i < data.length / 4; i++) {
        const isContour = data[4 * i + 1] - data[4 * i] > 50 && Math.abs(data[4 * i + 1] - data[4 * i + 2] - 15) < 25;
        const [x, y] = [i % width, Math.floor(i / width)].map((place) => (place * pictureWidth) / width);
        if (isContour && x >= start && x < end)
          box = [Math.min(box[0], x), Math.min(box[1], y), Math.max(box[2], x), y];
      }
      return box;
    },
    [pictureWidth, start, end],
  );
}

/** The page's global `cameras` then lists each stream that it has been given. */
async function allowCamera(page) {
  await page.context().grantPermissions(['camera']);
  await page.evaluate(recordCameras);
}

export function recordCameras() {
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  globalThis.cameras = [];
  navigator.mediaDevices.getUserMedia = async (wanted) => {
    const camera = await open(wanted);
    globalThis.cameras.push(camera);
    return camera;
  };
}

const twoFaces = () => photoOf({ width: 500, height: 300, copies: [0, 250].map((left) => ({ left, cut: 100 })) });

export const opaqueShare = (page) => page.getByRole('img', { name: 'without its background' }).evaluate(measureOpacity);

export function tryTests() {
  const noise = /willReadFrequently/;

  test('it opens on a result, having fetched nothing of the other parts', async (t) => {
    const { page, requests } = await openDemo(t, '', { noise });
    await waitForFaces(page, '1 face, 468 points');
    assertNear([await opaqueShare(page)], [PERSON_SHARE], 0.03);
    assert.ok((await figure(page, 'A frame')) > 0);
    assert.equal(await page.evaluate('crossOriginIsolated'), true);
    assert.ok((await figure(page, 'Threads')) >= 1);
    assert.match(await progressShown(page), /Downloading the models, .* of 2\.8 MB/);
    assert.deepEqual(
      requests.filter((url) => /elk|gpu.*wasm|litert|ort-|Inspect|Builder|Race/.test(url)),
      [],
    );

    await page.getByText('WebGPU finds no GPU here.').waitFor();
    for (const name of ['GPU', 'Auto']) assert.ok(await page.getByRole('radio', { name }).isDisabled());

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

    await drop(page, await photoOf({ width: 500, height: 300 }));
    await waitForFaces(page, 'No face');
    await drop(page, await twoFaces());
    await waitForFaces(page, '2 faces, 936 points');
    const { left, top, right, bottom } = OUTLINE;
    assertNear(await drawnOutline(page, 500), [left - 100, top, right + 150, bottom], 6);
    assert.equal(await page.getByRole('alert').count(), 0);
  });

  test('each face in a group gets its mesh, down to a twentieth of the width, and so does a close-up', async (t) => {
    const { page } = await openDemo(t, '#try', { noise });
    await waitForFaces(page, '1 face');
    const copies = [0.9, 0.7, 0.8, 0.7, 0.75].map((scale, i) => ({
      left: 256 * i,
      top: 60 + 40 * (i % 3),
      scale,
      cut: 80,
    }));
    await drop(page, await photoOf({ width: 1280, height: 720, copies }));
    await waitForFaces(page, '5 faces');
    for (const { left, top, scale, cut } of copies) {
      const xs = [OUTLINE.left, OUTLINE.right].map((x) => left + (x - cut) * scale);
      const ys = [OUTLINE.top, OUTLINE.bottom].map((y) => top + y * scale);
      assertNear(await drawnOutline(page, 1280, [xs[0] - 20, xs[1] + 20]), [xs[0], ys[0], xs[1], ys[1]], 4);
    }
    await drop(page, await photoOf({ width: 400, height: 400, copies: [{ left: -590, top: -230, scale: 3.5 }] }));
    await waitForFaces(page, '1 face');
  });

  test('on a phone: a download is tried again, and neither it nor a refused camera leaves the pictures empty', async (t) => {
    const options = { noise: new RegExp(`${noise.source}|${CUT_NOISE.source}`), cut: /face_landmark/ };
    const { page, requests, network } = await openDemo(t, '#try', options);
    await page.setViewportSize({ width: 360, height: 640 });
    await button(page, 'Use the camera').click();
    await waitForAlert(page, 'permission was refused');
    await waitForAlert(page, "Can't load the models: the download of face_landmark");
    assert.equal(requests.filter((url) => network.cut.test(url)).length, 3);
    await page.getByRole('contentinfo').scrollIntoViewIfNeeded();
    await button(page, 'Try again').dispatchEvent('click');
    await waitForSight(page, page.getByRole('alert').filter({ hasText: "Can't load the models" }));
    network.cut = undefined;
    await button(page, 'Try again').click();
    await waitForFaces(page, '1 face');
  });

  test('its links open its own model, whatever Inspect had', async (t) => {
    const { page } = await openDemo(t, '#inspect', { noise });
    await heading(page, 'See inside a model').waitFor();
    for (const name of ['See inside the face detector', 'Race it against LiteRT.js']) {
      await drop(page, ...onnxWithData);
      await heading(page, 'add.onnx').waitFor();
      await goTo(page, 'Try');
      await page.getByRole('link', { name }).click();
      await heading(page, 'face_detection_short_range.tflite').waitFor();
    }
  });

  test('the camera is followed until its button, its loss or leaving, and then the photo is back', async (t) => {
    const { page } = await openDemo(t, '#try', { noise });
    await waitForFaces(page, '1 face');
    await drop(page, await twoFaces());
    await waitForFaces(page, '2 faces');
    await allowCamera(page);
    const live = page.locator('canvas.mirrored').first();
    const ends = [
      () => button(page, 'Stop the camera').click(),
      async () => {
        // The browser ends the track as it does for a camera that is unplugged.
        await page.context().clearPermissions();
        await waitForAlert(page, "Can't use the camera: it was unplugged or turned off.");
        await page.context().grantPermissions(['camera']);
      },
      () =>
        goTo(page, 'Build')
          .then(() => heading(page, 'Build a network').waitFor())
          .then(() => page.goBack()),
    ];
    for (const end of ends) {
      await button(page, 'Use the camera').click();
      await live.waitFor();
      assertNear(await drawnOutline(page, 512), Object.values(OUTLINE), 6);
      assertNear([await opaqueShare(page)], [PERSON_SHARE], 0.05);
      // It goes on drawing: a canvas that is wiped fills again.
      await live.evaluate((canvas) => (canvas.width = 1));
      await page.locator('canvas.mirrored[width="1"]').waitFor({ state: 'detached' });
      await end();
      await waitForFaces(page, '2 faces');
      assert.equal(await page.evaluate(() => globalThis.cameras.some(({ active }) => active)), false);
    }
  });
}
