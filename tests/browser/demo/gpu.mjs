// The switch between CPU, GPU and auto, on Chromium's software adapter. That takes long to compile a real model, so
// the models here are tiny.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { SWIFTSHADER_FLAGS } from '../../gpu/swiftshader.mjs';
import { decode, readCases } from '../../node/onnx-support.mjs';
import { launchChromium } from '../chromium.mjs';
import { file, npyFile, onnxWithData, runtime, weftFile } from './files.mjs';
import { find, selected, valuesOn } from './inspect.mjs';
import { assertAccessible, assertNear, button, drop, heading, openDemo, photoOf } from './site.mjs';
import { opaqueShare, waitForFaces } from './try.mjs';

const noise = /willReadFrequently|^(INFO|WARNING): |^I\d+ .* delegate_/;
const choose = (page, name) => page.getByRole('radio', { name }).check();

/** A model that takes a picture. Each output is as many of its first values as the shape holds, plus `offset`. */
function standIn(side, offset, ...shapes) {
  const net = runtime.createNetwork();
  const values = net.addReshapeLayer({ shape: [-1] }, net.addInputLayer(0, { shape: [1, side, side, 3] }));
  shapes.forEach((shape, i) => {
    const first = net.addSliceLayer({ starts: [0], ends: [shape.reduce((a, b) => a * b)] }, values);
    net.addOutputLayer(i, net.addReshapeLayer({ shape }, net.addElementwiseBinaryLayer({}, [first, offset])));
  });
  return net.serialize();
}

/** The detectors find nothing, and the mask is the picture's brightness. */
const standIns = {
  face_detection_short: standIn(128, -5, [1, 896, 16], [1, 896, 1]),
  face_detection_full: standIn(192, -5, [1, 2304, 16], [1, 2304, 1]),
  face_landmark: standIn(192, -5, [1, 1404], [1, 1]),
  selfie: standIn(256, 0, [1, 256, 256, 1]),
};

export function gpuTests() {
  let launching;
  after(async () => (await launching)?.close());
  const openWithGpu = async (t, part) =>
    openDemo(t, part, { browser: await (launching ??= launchChromium(SWIFTSHADER_FLAGS)), noise, standIns });

  test('Try runs on the GPU, and says why auto stays on the CPU', async (t) => {
    const { page } = await openWithGpu(t, '#try');
    await choose(page, 'GPU');
    await page.getByText('Measured just now on the GPU.').waitFor();
    await waitForFaces(page, 'No face');
    await drop(page, await photoOf({ width: 40, height: 20 }));
    await page.locator('canvas[height="512"]').last().waitFor();
    // Grey is the middle of the mask's range.
    assertNear([await opaqueShare(page)], [0.5], 0.02);
    await choose(page, 'Auto');
    await page.getByText(/on the CPU \(.*software/).waitFor();
  });

  test("Inspect shows the GPU's graph, profile and tensors, and stays on its layer", async (t) => {
    const { page } = await openWithGpu(t, '#inspect');
    await heading(page, 'See inside a model').waitFor();
    const model = weftFile('roots.weft', { shape: [3] }, (net, x) =>
      net.addElementwiseUnaryLayer({ operation: 'sqrt' }, x, 'root'),
    );
    await drop(page, model, npyFile('x.npy', '<f4', [3], Float32Array.of(1, 4, 9)));
    await page.getByText('x.npy').first().waitFor();
    await choose(page, 'GPU');
    await page.getByRole('status').filter({ hasText: 'on the GPU, no NaN' }).waitFor();
    await find(page, 'root');
    assertNear(await valuesOn(page), [1, 2, 3], 1e-5);
    await page.getByRole('row', { name: /root.*sqrt.*GpuAcc/ }).waitFor();
    await choose(page, 'As optimized');
    await selected(page, /sqrt.*GpuAcc/).waitFor();
    await choose(page, 'Auto');
    await page.getByText(/It ran on the CPU \(.*software/).waitFor();
    await selected(page, /sqrt.*CpuAcc/).waitFor();
    await assertAccessible(page);
  });

  test('in Race each peer uses its own GPU backend, and under auto follows weftnn', async (t) => {
    const { page } = await openWithGpu(t, '#race');
    async function race(device, ...files) {
      await choose(page, device);
      if (files.length > 0) await drop(page, ...files).then(() => heading(page, files[0].name).waitFor());
      await button(page, 'Start the race').click();
      await page.getByText('The outputs agree').waitFor();
      return page.getByRole('group', { name: 'One run' }).locator('.note').allTextContents();
    }
    const [{ name, model }] = readCases('../../browser/demo/tiny.py', ['ai-edge-litert==2.4.1']);
    assert.deepEqual(await race('GPU', file(name, decode(model))), ['on the GPU', 'on the GPU']);
    assert.deepEqual(await race('GPU', ...onnxWithData), ['on the GPU', 'on the GPU']);
    assert.deepEqual(await race('Auto'), ['on 1 thread', 'on 1 thread']);
    await page.getByText(/weftnn ran on the CPU \(.*software/).waitFor();
  });
}
