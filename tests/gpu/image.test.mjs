// weftnn/image's functions for the GPU, held to those for the CPU.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { requireFrom } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { examples } from '../docs/pages.mjs';
import { runtime } from '../node/support.mjs';
import { DRAWING_FLAGS, openGpuPage } from './swiftshader.mjs';

const { browser, page, messages } = await openGpuPage({}, DRAWING_FLAGS);
after(() => browser.close());

/* global drawGpuMask, drawMask, imageToGpuTensor, imageToTensor, gpu, photo, spy, download, upload, differences, drawn */
await page.evaluate(async () => {
  Object.assign(globalThis, await import('/dist/image/index.js'));
  globalThis.gpu = await (await navigator.gpu.requestAdapter()).requestDevice();
  const file = await (await fetch('/demo/samples/portrait_astronaut.png')).blob();
  globalThis.photo = await createImageBitmap(file, 0, 0, 320, 200);
  const { COPY_DST, MAP_READ, STORAGE } = GPUBufferUsage;

  /** The buffer's start, as an array like this one. */
  globalThis.download = async (buffer, like) => {
    const copy = gpu.createBuffer({ size: buffer.size, usage: COPY_DST | MAP_READ });
    const encoder = gpu.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
    gpu.queue.submit([encoder.finish()]);
    await copy.mapAsync(GPUMapMode.READ);
    return new like.constructor(copy.getMappedRange(), 0, like.length);
  };
  globalThis.upload = (tensor) => {
    const data = gpu.createBuffer({ size: (tensor.data.byteLength + 3) & ~3, usage: STORAGE, mappedAtCreation: true });
    new tensor.data.constructor(data.getMappedRange()).set(tensor.data);
    data.unmap();
    return { ...tensor, data };
  };
  /** Between the two functions' elements: the largest, and the mean. */
  globalThis.differences = async (picture, input, options) => {
    const making = [imageToGpuTensor(gpu, picture, input, options), imageToTensor(picture, input, options)];
    if (picture instanceof VideoFrame) picture.close();
    const [{ data, ...facts }, { data: expected, ...expectedFacts }] = await Promise.all(making);
    if (JSON.stringify(facts) !== JSON.stringify(expectedFacts)) throw new Error(JSON.stringify(facts));
    const all = Array.from(await download(data, expected), (value, i) => Math.abs(value - expected[i]));
    return [all.reduce((a, b) => Math.max(a, b)), all.reduce((a, b) => a + b) / all.length];
  };
  globalThis.drawn = async (draw) => {
    const context = new OffscreenCanvas(64, 48).getContext('2d');
    context.drawImage(photo, 0, 0);
    await draw(context);
    return context.getImageData(0, 0, 64, 48).data;
  };
});

/** `compute` returns a list, whose items may be promises. */
const inPage = (compute) => page.evaluate(`(async () => Promise.all(await (${compute})()))()`);

function assertWithin(results, most, mostMean) {
  for (const [i, [largest, mean]] of results.entries())
    assert.ok(largest <= most && mean <= mostMean, `case ${i} is off by up to ${largest}, and ${mean} on average`);
}

test("at a picture's own size, every layout, type and normalization has the CPU's bits", async () => {
  const results = await inPage(async () => {
    const small = await createImageBitmap(photo, 200, 100, 7, 5);
    const quantization = { scales: [1, 2, 10], zeroPoints: [0, 1, 2], axis: 1 };
    return [
      ...['float32', 'float16', 'float64'].map((type) => [type, { mean: [1, 20, 300], scale: [0.1, 1 / 3, -2] }]),
      ...['uint8', 'int8', 'int16', 'int32'].map((type) => [type, { order: 'bgr' }]),
    ]
      .flatMap(([type, options]) => [
        differences(small, { shape: [1, 5, 7, 3], type }, options),
        differences(small, { shape: [3, 'h', 'w'], type }, options),
        differences(small, { shape: [1, 1, 5, 7], type }),
      ])
      .concat(
        differences(small, { shape: [1, 3, 5, 7], type: 'uint8', quantization }, { scale: 1 }),
        differences(photo, { shape: [1, 200, 320, 3] }),
      );
  });
  assertWithin(results, 0, 0);
});

test('a picture is scaled, fitted, turned and mirrored as on the CPU', async () => {
  const results = await inPage(() => {
    const region = { x: 150, y: 40, width: 120, height: 100 };
    return [
      [[128, 128], {}],
      [[24, 20], {}],
      [[24, 20], { antialias: false }],
      [[48, 48], { fit: 'letterbox', background: [9, 90, 200] }],
      [[48, 48], { fit: 'crop' }],
      [[256, 256], { region }],
      [[32, 32], { region: { ...region, rotation: 0.7 } }],
      [[64, 64], { region: { ...region, rotation: -2.5, mirrored: true }, fit: 'letterbox' }],
    ].map(([size, options]) => differences(photo, { shape: [...size, 3] }, options));
  });
  // The canvas blends in steps of a sixteenth, and rounds down.
  assertWithin(results, 16, 1.5);
});

test('the background shows past the edges, and through transparent pixels', async () => {
  const results = await inPage(() => {
    const faded = new OffscreenCanvas(100, 100).getContext('2d');
    faded.globalAlpha = 0.4;
    faded.drawImage(photo, 20, 20);
    const region = { x: -40, y: 100, width: 200, height: 200 };
    return [
      [faded.canvas, {}],
      [photo, { region }],
      [photo, { region: { ...region, x: -43.3, rotation: 1 } }],
      [photo, { region: { ...region, x: 1e6 } }],
    ].map(([picture, options]) =>
      differences(picture, { shape: [50, 50, 3] }, { background: [255, 100, 0], ...options }),
    );
  });
  // Rasterizers differ in how much of a pixel a slanting edge covers.
  assertWithin(results, 24, 1);
});

test('each kind of picture is taken, and may be closed at once', async () => {
  const results = await inPage(async () => {
    const [width, height] = [192, 128];
    const plane = (step, value) =>
      Array.from({ length: (width * height) / step ** 2 }, (_, i) =>
        value((i * step) % width, Math.floor((i * step) / width) * step),
      );
    const planes = [
      plane(1, (x, y) => 50 + x / 2 + y / 3),
      plane(2, (x) => 100 + x / 4),
      plane(2, (_, y) => 155 - y / 3),
    ];
    const frame = (traits) =>
      new VideoFrame(Uint8Array.from(planes.flat()), {
        format: 'I420',
        codedWidth: width,
        codedHeight: height,
        timestamp: 0,
        ...traits,
      });
    const canvas = Object.assign(document.createElement('canvas'), { width, height });
    const video = Object.assign(document.createElement('video'), { muted: true, srcObject: canvas.captureStream() });
    const context = canvas.getContext('2d');
    const gradient = frame();
    context.drawImage(gradient, 0, 0);
    gradient.close();
    await video.play();
    const image = Object.assign(new Image(3), { src: canvas.toDataURL() });
    await image.decode();
    return [
      ...[canvas, video, image, context.getImageData(0, 0, width, height)],
      ...[{}, { rotation: 90, flip: true }, { displayWidth: 96, displayHeight: 128 }].map(frame),
      frame({ visibleRect: { x: 32, y: 16, width: 100, height: 100 } }),
    ].map((picture) => differences(picture, { shape: [24, 24, 3] }));
  });
  assertWithin(results, 6, 1.5);
});

test('masks of each type are drawn as on the CPU', async () => {
  const results = await inPage(async () => {
    const mask = (Elements, type, shape, value) => {
      const data = Elements.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => value(Math.sin(i * i), i));
      return { data: type === 'float16' ? new Uint16Array(data.buffer) : data, shape, type };
    };
    const odd = (value, i) => [NaN, Infinity, -Infinity, 0, 1e-40, 0.1, -1e30][i % 17] ?? value;
    const colors = Array.from({ length: 3000 }, (_, i) => [(i * 70) % 256, 255 - (i % 256), 30, i % 3 ? 255 : 128]);
    const region = { x: 5, y: 8, width: 50, height: 30, rotation: 0.5, mirrored: true };
    const { placement } = await imageToTensor(photo, { shape: [24, 24, 3] }, { region, fit: 'letterbox' });
    const plane = [21, 33];
    const cases = [
      [mask(Float32Array, 'float32', plane, odd), { color: [0, 160, 255, 128] }],
      [mask(Float32Array, 'float32', plane, odd), { threshold: 0.1 }],
      [mask(Float32Array, 'float32', plane, odd), { threshold: 1e-30 }],
      [mask(Float16Array, 'float16', [1, 2, ...plane], odd), { channel: 1, range: [1, -1] }],
      [mask(Float64Array, 'float64', plane, odd), {}],
      [mask(Uint8Array, 'uint8', plane, (value) => 128 + 127 * value), {}],
      [mask(Int8Array, 'int8', plane, (value) => 127 * value), {}],
      [mask(Int16Array, 'int16', plane, (value) => 900 * value), { range: [-500, 500] }],
      [mask(Uint8Array, 'bool', plane, (value) => value > 0), {}],
      [mask(Float32Array, 'float32', [1, 12, 12, 1], (value) => value), { placement }],
      [mask(Float32Array, 'float32', [1, 12, 12, 5], odd), { colors: colors.slice(0, 4), placement }],
      [mask(Int8Array, 'int8', [4, ...plane], (value) => 3 * value), { colors }],
      [mask(Float32Array, 'float32', plane, (value, i) => odd(Math.round(6 * value) / 2, i)), { colors }],
      [mask(Int32Array, 'int32', plane, (value) => 4000 * value), { colors }],
      [
        mask(BigInt64Array, 'int64', plane, (value, i) => (i % 9 ? BigInt(Math.round(5 * value)) : 1n << 32n)),
        { colors },
      ],
    ];
    return cases.map(async ([tensor, options]) => {
      const [actual, expected] = await Promise.all([
        drawn((context) => drawGpuMask(gpu, context, upload(tensor), options)),
        drawn((context) => drawMask(context, tensor, options)),
      ]);
      return [actual.reduce((most, value, i) => Math.max(most, Math.abs(value - expected[i])), 0), 0];
    });
  });
  assertWithin(results, 2, 0);
});

test('after the first frame, nothing is created or read back', async () => {
  const counts = await page.evaluate(async () => {
    const context = new OffscreenCanvas(320, 200).getContext('2d');
    const thumbnail = await createImageBitmap(photo, 0, 0, 20, 250);
    const buffers = [];
    const frame = async (rotation) => {
      for (const [i, picture] of [photo, thumbnail].entries()) {
        const region = { x: 0, y: 0, width: 100, height: 100, rotation };
        const tensor = await imageToGpuTensor(gpu, picture, { shape: [1, 32, 32, 3] }, { region, into: buffers[i] });
        buffers[i] = tensor.data;
        await drawGpuMask(gpu, context, tensor, { channel: 0, placement: tensor.placement });
      }
    };
    await frame(0);
    await frame(0);
    // Either would throw.
    gpu.createTexture = context.getImageData = undefined;
    const grown = await spy.count(() => frame(1));
    delete gpu.createTexture;
    return grown;
  });
  assert.deepEqual(counts, { ...counts, dispatches: 2, readbacks: 0, buffers: 0, bindGroups: 0, shaders: 0 });
});

test('a mistake is named, and the next call works', async () => {
  const failures = await page.evaluate(async () => {
    const input = { shape: [4, 4, 3] };
    const other = await (await navigator.gpu.requestAdapter()).requestDevice();
    const buffer = (size, usage = GPUBufferUsage.STORAGE, device = gpu) => device.createBuffer({ size, usage });
    const context = new OffscreenCanvas(4, 4).getContext('2d');
    const mask = (data) => drawGpuMask(gpu, context, { data, shape: [4, 4], type: 'float32' });
    const foreign = buffer(192, undefined, other);
    const results = [];
    for (const call of [
      () => imageToGpuTensor(undefined, photo, input),
      () => imageToGpuTensor(gpu, photo, input, { into: buffer(188) }),
      () => imageToGpuTensor(gpu, photo, input, { into: buffer(192, GPUBufferUsage.COPY_SRC) }),
      () => imageToGpuTensor(gpu, photo, input, { into: foreign }),
      () => imageToGpuTensor(gpu, photo, input, { into: foreign }),
      () => imageToGpuTensor(gpu, new ImageData(9000, 1), input),
      () => mask(new Float32Array(16)),
      () => mask(foreign),
      async () => {
        await imageToGpuTensor(other, photo, input);
        other.destroy();
        await other.lost;
        return imageToGpuTensor(other, photo, input);
      },
    ])
      results.push(await call().catch(({ code, message }) => `${code}: ${message}`));
    return [...results, String((await differences(photo, { shape: [200, 320, 3] }))[0])];
  });
  const patterns = [
    /^invalid-argument: .*must be a GPUDevice/,
    /^invalid-argument: .*'into'.* 192 bytes/,
    /^invalid-argument: .*usage STORAGE/,
    /^invalid-argument: WebGPU has refused/,
    /^invalid-argument: WebGPU has refused/,
    /^limit-exceeded: .*9000 x 1.*8192/,
    /^invalid-argument: .*must be a GPUBuffer/,
    /^invalid-argument: WebGPU has refused/,
    /^gpu-failed: .*lost/,
    /^0$/,
  ];
  for (const [i, pattern] of patterns.entries()) assert.match(String(failures[i]), pattern);
  assert.deepEqual(
    messages.filter((message) => !message.includes('willReadFrequently')),
    [],
  );
});

test("a bundle that uses only the CPU's functions holds nothing of the GPU's", async () => {
  const bundle = async (names) => {
    const stdin = { contents: `export { ${names} } from './dist/image/index.js';`, resolveDir: root };
    const settings = { stdin, bundle: true, format: 'esm', write: false, external: ['../index.js'] };
    return (await requireFrom('.', 'esbuild').build(settings)).outputFiles[0].text;
  };
  const signs = /@group|createBuffer|Pipeline|WeakMap/;
  assert.doesNotMatch(await bundle('imageToTensor, drawMask, maskToImageData, mapToImage, decodeDetections'), signs);
  assert.match(await bundle('drawGpuMask'), signs);
});

test("the manual's segmenter draws what the CPU's does, and reads no pixel back", async () => {
  const { code } = examples.find((each) => each.code.includes('function showFrame'));
  // A stand-in of two layers, since the real model's shaders take SwiftShader long to compile.
  const net = runtime.createNetwork();
  const wave = (...shape) => ({
    shape,
    data: Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => Math.sin(i * i) / 2),
  });
  let x = net.addInputLayer(0, { shape: [1, 256, 256, 3] }, 'input_1');
  for (const weights of [wave(8, 3, 3, 3), wave(1, 1, 1, 8)])
    x = net.addActivationLayer({ function: 'sigmoid' }, net.addConvolutionLayer({ padding: 'same' }, [x, weights]));
  net.addOutputLayer(0, x, 'activation_10');
  const file = `data:;base64,${Buffer.from(net.serialize()).toString('base64')}`;
  const script = code
    .replace(/'weftnn(.*)'/g, `'${new URL(page.url()).origin}/dist$1/index.js'`)
    .replace(/\w+\.tflite/, file);
  const { alphas, counts, most } = await page.evaluate(
    async ([script, file]) => {
      const { load } = await import('/dist/index.js');
      const { showFrame } = await import(URL.createObjectURL(new Blob([script], { type: 'text/javascript' })));
      const picture = await createImageBitmap(photo, 100, 0, 256, 256);
      const segmenter = await load(file);
      const input = await imageToTensor(picture, segmenter.inputs[0], { scale: 1 / 255 });
      const mask = segmenter.runSync({ input_1: input }).activation_10;
      const [actual, expected] = [1, 2].map(() => new OffscreenCanvas(256, 256).getContext('2d'));
      expected.drawImage(picture, 0, 0);
      drawMask(expected, mask, { color: [0, 160, 255, 128], placement: input.placement });
      await showFrame(picture, actual);
      actual.reset();
      const counts = await spy.count(() => showFrame(picture, actual));
      const [ours, theirs] = [actual, expected].map((context) => context.getImageData(0, 0, 256, 256).data);
      // Nearly transparent pixels have no certain color.
      return {
        alphas: new Set(mask.data.map((value) => Math.round(50 * value))).size,
        counts,
        most: ours.reduce((most, value, i) => Math.max(most, (Math.abs(value - theirs[i]) * theirs[i | 3]) / 255), 0),
      };
    },
    [`${script}\nexport { showFrame };`, file],
  );
  assert.ok(alphas > 3 && most <= 3 && counts.dispatches > 1, `${alphas} ${most} ${counts.dispatches}`);
  // A run reads one word, which tells whether it has failed.
  assert.deepEqual(counts, { ...counts, readBytes: 4, buffers: 0, bindGroups: 0, shaders: 0 });
});
