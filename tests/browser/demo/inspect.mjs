import assert from 'node:assert/strict';
import { test } from 'node:test';
import { unknownOperator } from '../../node/onnx-writer.mjs';
import { countingLoop } from '../../node/support.mjs';
import { MARKUP, batchNormalization, file, npyFile, onnxWithData, runtime, weftFile } from './files.mjs';
import {
  assertAccessible,
  assertNear,
  button,
  drop,
  figure,
  heading,
  openDemo,
  photoOf,
  saveWith,
  tabTo,
  waitForAlert,
  waitForSight,
} from './site.mjs';

// What ai-edge-litert 2.4.1 has in the face detector's conv2d_2 for this input.
const RAMP = Float64Array.from({ length: 128 * 128 * 3 }, (_, i) => ((i * 7) % 256) / 128 - 1);
const CONV = {
  figures: [-15.263805, 4.968087, -0.8559294],
  first: [-0.5326568, -0.2307814, -0.1918937],
  at5000: -0.6188967,
};
const MAP_1 = { brightest: 81, darkest: 70 };

const region = (page, name) => page.getByRole('region', { name, exact: true });
export const selected = (page, hasText) =>
  page.getByRole('option', { selected: true }).and(page.locator('.block')).filter({ hasText });
const valueAt = (page, position, text = '') =>
  page.locator('.values tr', { hasText: position }).locator('td:last-child', { hasText: text });
export const valuesOn = async (page) => (await page.locator('.values td:last-child').allTextContents()).map(Number);

async function waitForRun(page, name) {
  await heading(page, name).waitFor();
  await page.getByRole('status').filter({ hasText: 'thread' }).waitFor();
}

async function openInspect(t, options) {
  const { page } = await openDemo(t, '#inspect', options);
  await heading(page, 'face_detection_short_range.tflite').waitFor();
  return page;
}

export async function find(page, name) {
  await page.getByRole('searchbox').fill(name);
  await page.keyboard.press('Enter');
  await heading(page, `Tensor ${name}`).waitFor();
}

/** x is [batch, 2]. In a loop's body, 1 is taken from it in each of five rounds, and the root of that is taken. */
const loopWithNaN = () =>
  weftFile('loop.weft', { shape: ['batch', 2] }, (net, x) => {
    const body = runtime.createNetwork();
    body.addInputLayer(0, { shape: [], type: 'int64' });
    body.addOutputLayer(0, body.addInputLayer(1, { shape: [], type: 'bool' }));
    const less = body.addElementwiseBinaryLayer(
      { operation: 'sub' },
      [body.addInputLayer(2, { shape: [-1, 2] }), 1],
      'less',
    );
    const root = body.addElementwiseUnaryLayer({ operation: 'sqrt' }, less, MARKUP);
    body.addOutputLayer(1, body.addElementwiseUnaryLayer({ operation: 'square' }, root, 'back'));
    return net.addLoopLayer({ body, carried: 1 }, [{ data: [5], shape: [], type: 'int64' }, null, x], 'loop');
  });

export function inspectTests() {
  test("a layer's tensor shows as maps, figures and values, for a .npy file and a picture", async (t) => {
    const page = await openInspect(t, { noise: /willReadFrequently/ });
    await drop(page, npyFile('ramp.npy', '<f8', [1, 128, 128, 3], RAMP));
    await waitForRun(page, 'face_detection_short_range.tflite');
    await find(page, 'conv2d_2');
    const tensor = page.getByRole('group', { name: 'Tensor' });
    await tensor.getByText('float32 1×64×64×28').waitFor();
    assertNear(
      [await figure(tensor, 'Minimum'), await figure(tensor, 'Maximum'), await figure(tensor, 'Mean')],
      CONV.figures,
      1e-3,
    );
    assert.equal(await figure(tensor, 'NaN'), 0);
    assertNear((await valuesOn(page)).slice(0, 3), CONV.first, 1e-4);
    const bins = await tensor.locator('.histogram title').allTextContents();
    assert.equal(
      bins.reduce((sum, text) => sum + parseInt(text), 0),
      64 * 64 * 28,
    );
    const pixels = await page
      .getByRole('img', { name: 'Feature map 1', exact: true })
      .evaluate(
        (canvas, at) => at.map((i) => [...canvas.getContext('2d').getImageData(i % 64, i >> 6, 1, 1).data]),
        [MAP_1.brightest, MAP_1.darkest],
      );
    assert.deepEqual(
      pixels,
      [
        [0xfd, 0xe7, 0x25, 0xff],
        [0x44, 0x01, 0x54, 0xff],
      ],
      'the ends of viridis',
    );
    await page.getByLabel('first of the values').fill('5000');
    await page.keyboard.press('Enter');
    assertNear([Number(await valueAt(page, '[0, 2, 50, 16]').textContent())], [CONV.at5000], 1e-4);
    const saved = await saveWith(page, 'Save as .npy');
    assertNear([saved.bytes.readFloatLE(saved.bytes.length - 4 * (64 * 64 * 28 - 5000))], [CONV.at5000], 1e-4);

    // Grey is 128, and this model takes black as -1.
    await drop(page, await photoOf({ width: 40, height: 30 }));
    await find(page, 'input');
    await valueAt(page, '[0, 0, 0, 0]', '0.00392').waitFor();
  });

  test('by keyboard: the graph, what was fused, and the profile', async (t) => {
    const page = await openInspect(t);
    await waitForRun(page, 'face_detection_short_range.tflite');
    await tabTo(page, page.getByRole('listbox'));
    await page.keyboard.press('ArrowDown');
    await heading(page, 'Tensor activation').waitFor();
    assert.equal(await figure(page, 'Minimum'), 0);
    const widthOfBlock = async () => (await selected(page, '').locator('.body').boundingBox()).width;
    const width = await widthOfBlock();
    await page.keyboard.press('-');
    assertNear([await widthOfBlock()], [width / 1.5], 5);

    await tabTo(page, page.getByRole('radio', { name: 'As written' }));
    await page.keyboard.press('ArrowRight');
    await selected(page, /Convolution \+ relu.*CpuAcc/).waitFor();
    const fused = page.getByRole('group', { name: 'Does the work of' }).getByRole('button');
    assert.deepEqual(await fused.allTextContents(), ['CONV_2D conv2d', 'RELU activation']);

    const profile = region(page, 'Profile');
    const column = (n) => profile.locator(`tbody td:nth-child(${n})`).allTextContents();
    const times = (await column(2)).map(parseFloat);
    assert.deepEqual(
      times,
      times.toSorted((a, b) => b - a),
    );
    await page.getByLabel('Colour by').selectOption('time');
    await profile.locator('tbody button').first().press('Enter');
    assert.match(await selected(page, /\d ms/).getAttribute('style'), /--hot\) 100%/);
    await button(profile, 'Multiply-adds').press('Enter');
    // 64 × 64 × 24 outputs of 5 × 5 × 3 products each.
    assert.deepEqual([(await column(1))[0], (await column(6))[0]], ['conv2d', '7.37M']);
    await assertAccessible(page);
  });

  test('open dimensions, the first NaN inside a loop, names as text, and saving', async (t) => {
    const page = await openInspect(t, { isolated: false });
    await page.getByLabel('Open a model').setInputFiles(loopWithNaN());
    await waitForRun(page, 'loop.weft');
    await page.getByLabel('batch').fill('1.5');
    await page.keyboard.press('Enter');
    await waitForAlert(page, 'batch must be a whole number');
    await page.getByLabel('batch').fill('3');
    await page.getByLabel('From').fill('10');
    await page.getByLabel('To', { exact: true }).fill('10');
    await button(page, 'Run').click();
    await page.getByText('no NaN').waitFor();
    await find(page, 'loop');
    assertNear(await valuesOn(page), Array(6).fill(5), 1e-4);

    await drop(page, npyFile('x.npy', '<f4', [1, 2], Float32Array.of(19, 2.5)));
    await button(page, 'Jump to the first NaN').click();
    await heading(page, `Tensor ${MARKUP}`).waitFor();
    await page.getByText('round 3 of 5').waitFor();
    assert.deepEqual([await figure(page, 'NaN'), (await valuesOn(page))[1]], [1, NaN]);
    await selected(page, MARKUP).waitFor();
    await page.getByRole('searchbox').fill('<img');
    await button(page.getByRole('search'), `${MARKUP} sqrt`).click();
    await page.getByRole('button', { name: 'Leave body' }).click();
    await button(page, 'Enter body').waitFor();
    assert.equal(await page.locator('main img').count(), 0);

    const { name, bytes } = await saveWith(page, 'Save as .weft');
    assert.equal(name, 'loop.weft');
    assertNear((await (await runtime.load(bytes)).run({ x: [6, 9] })).y.data, [1, 4], 1e-4);
  });

  test('wrong files get messages; external data and quantized tensors work after them', async (t) => {
    const page = await openInspect(t);
    const open = (files) => page.getByLabel('Open a model').setInputFiles(files);
    await open(file('notes.onnx', 'These are only notes.'));
    await waitForAlert(page, "Can't open notes.onnx");
    await open(file('odd.onnx', unknownOperator()));
    await waitForAlert(page, /Can't open odd.onnx.*Scale/s);
    await open(onnxWithData[0]);
    await waitForAlert(page, "keeps weights in 'add.data': open both files together");
    await find(page, 'conv2d_1');

    await drop(page, ...onnxWithData.toReversed());
    await waitForRun(page, 'add.onnx');
    await drop(page, file('notes.npy', 'notes'));
    await waitForAlert(page, "notes.npy isn't a .npy file");
    await drop(page, npyFile('f.npy', '<f4', [2], Float32Array.of(1, 2), 'True'));
    await waitForAlert(page, 'Fortran order');
    await drop(page, npyFile('long.npy', '<f4', [3], Float32Array.of(1, 2, 3)));
    await waitForAlert(page, /Can't run the model.*\[3\]/);
    await drop(page, npyFile('x.npy', '<i8', [2], BigInt64Array.of(1n, 2n)));
    await waitForRun(page, 'add.onnx');
    await find(page, 'y');
    assert.deepEqual(await valuesOn(page), [11, 22]);

    const quantization = { scales: [0.5], zeroPoints: [10], axis: 0 };
    await open(
      weftFile('small.weft', { shape: [2], type: 'uint8', quantization }, (net, x) =>
        net.addReshapeLayer({ shape: [2] }, x),
      ),
    );
    await heading(page, 'small.weft').waitFor();
    await drop(page, npyFile('x.npy', '<f4', [2], Float32Array.of(-1.5, 3)));
    await valueAt(page, '[0]', /^-1.5$/).waitFor();
    assert.deepEqual(await page.locator('.values td').allTextContents(), ['[0]', '7', '-1.5', '[1]', '16', '3']);
  });

  test('each file goes to its own input or is refused in sight, and no old value stays on show', async (t) => {
    const page = await openInspect(t, { isolated: false });
    const floats = (name, ...values) => npyFile(name, '<f4', [values.length], Float32Array.from(values));
    const model = weftFile('three.weft', { shape: [2] }, (net, x) => {
      const others = [net.addInputLayer(1, { shape: [2] }, 'a/b'), net.addInputLayer(2, { shape: [1] }, 'c')];
      return net.addConcatLayer({ axis: 0 }, [x, ...others], 'all');
    });
    // By its shape, by its name, and as the one that is left.
    await drop(page, floats('short.npy', 5), floats('x.old.npy', 1, 2), model, floats('a_b.npy', 3, 4));
    await page.getByText('short.npy').first().waitFor();
    await waitForRun(page, 'three.weft');
    await find(page, 'all');
    assert.deepEqual(await valuesOn(page), [1, 2, 3, 4, 5]);
    const runs = await page.getByText('The mean of').textContent();
    assert.ok(Number(runs.replaceAll(/\D/g, '')) >= 16, runs);

    await page.getByRole('contentinfo').scrollIntoViewIfNeeded();
    await drop(page, floats('c.npy', 9), floats('either.npy', 8, 9));
    await waitForSight(page, page.getByRole('alert').filter({ hasText: 'which input either.npy is for' }));
    assert.deepEqual(await valuesOn(page), [1, 2, 3, 4, 5]);
    await drop(page, model, onnxWithData[0]);
    await waitForAlert(page, 'Open one model at a time');

    const chooser = page.getByRole('group', { name: 'Input c' }).locator('[type=file]');
    await chooser.setInputFiles(floats('six.npy', 6));
    await valueAt(page, '[4]', '6').waitFor();
    await chooser.setInputFiles(floats('long.npy', 7, 7));
    await waitForAlert(page, "Can't run the model");
    assert.deepEqual(await valuesOn(page), []);
  });

  test('Stop ends a run, between layers or within one, and the next run works', async (t) => {
    const page = await openInspect(t);
    async function stopAndRun(name, field, endless) {
      await waitForRun(page, name);
      await field.fill(endless);
      await button(page, 'Run').click();
      // Time for the worker to begin.
      await page.waitForTimeout(300);
      await button(page, 'Stop').click();
      await field.fill('3');
      await button(page, 'Run').click();
      await waitForRun(page, name);
    }
    await drop(page, file('loop.weft', countingLoop().serialize()));
    await heading(page, 'loop.weft').waitFor();
    await page.getByText('2 inputs').click();
    await stopAndRun('loop.weft', page.getByRole('group', { name: 'Input rounds' }).getByLabel('From'), '1e15');

    // CpuRef takes a convolution on four axes, and can't pause in it.
    const slow = weftFile('slow.weft', { shape: [1, 'n', 1, 1, 1, 1] }, (net, x) =>
      net.addConvolutionLayer({ padding: 'same' }, [x, net.addReshapeLayer({ shape: [1, -1, 1, 1, 1, 1] }, x)]),
    );
    await drop(page, slow);
    await stopAndRun('slow.weft', page.getByLabel('n', { exact: true }), '2000000');
  });

  test("the ONNX sample runs, and a search finds the file's own operator names", async (t) => {
    const page = await openInspect(t);
    await button(page, 'File types (ONNX)').click();
    await waitForRun(page, 'magika.onnx');
    await page.getByText('no NaN').waitFor();
    await drop(page, batchNormalization);
    await heading(page, 'norm.onnx').waitFor();
    await page.getByRole('searchbox').fill('BatchNorm');
    await button(page.getByRole('search'), 'first BatchNormalization').click();
    await selected(page, 'BatchNormalization').waitFor();
  });

  test('a graph of 2,000 layers is laid out, and only the part on view is drawn', async (t) => {
    const page = await openInspect(t);
    const deep = weftFile('deep.weft', { shape: [4] }, (net, x) => {
      for (let i = 0; i < 666; i++) {
        const zero = net.addActivationLayer(
          { function: 'relu' },
          net.addElementwiseUnaryLayer({ operation: 'neg' }, x),
        );
        x = net.addElementwiseBinaryLayer({}, [x, zero], `sum ${i}`);
      }
      return x;
    });
    await drop(page, deep);
    await page.getByText('2,000 layers').first().waitFor();
    await drop(page, npyFile('x.npy', '<f4', [4], Float32Array.of(-2, -1, 1, 2)));
    await waitForRun(page, 'deep.weft');
    await page.getByRole('listbox').press('End');
    await selected(page, 'Output').waitFor();
    await heading(page, 'Tensor sum 665').waitFor();
    assert.deepEqual(await valuesOn(page), [0, 0, 1, 2]);
    assert.ok((await page.locator('.block').count()) < 50);
    await page.locator('.block', { hasText: 'sum 664' }).click();
    await heading(page, 'Tensor sum 664').waitFor();
    await button(page, 'Fit').click();
    assert.equal((await page.locator('.overview').innerHTML()).match(/z/g).length, 2000);
  });
}
