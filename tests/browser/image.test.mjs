import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { unpackLandmarkModel } from '../../demo/plugins/landmark-model.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from './chromium.mjs';
import { faceModel } from './face-model.mjs';
import { serve } from './server.mjs';

const folders = {
  '': path.join(root, 'tests/browser/pages'),
  dist: path.join(root, 'dist'),
  samples: path.join(root, 'demo/samples'),
};
const browser = await launchChromium();
after(() => browser.close());
const { page } = await openPage(browser, `${await serve(folders)}blank.html`);

/** Gives a page or a worker the module, and some pictures. */
async function setUp() {
  Object.assign(globalThis, await import('/dist/image/index.js'));
  /** Each color is a square of `zoom` pixels. */
  globalThis.squares = (rows, zoom = 1) => {
    const pixels = rows.flatMap((row) =>
      Array(zoom)
        .fill(row.flatMap((color) => Array(zoom).fill(color)))
        .flat(),
    );
    const data = Uint8ClampedArray.from(pixels.flatMap(([r, g, b, a = 255]) => [r, g, b, a]));
    return new ImageData(data, rows[0].length * zoom);
  };
  globalThis.pair = (zoom) =>
    globalThis.squares(
      [
        [
          [10, 20, 30],
          [200, 100, 0],
        ],
      ],
      zoom,
    );
  globalThis.values = async (...args) => [...(await globalThis.imageToTensor(...args)).data];
  globalThis.painted = (...args) => [...globalThis.maskToImageData(...args).data];
  globalThis.failure = async (call) => {
    try {
      return await call();
    } catch ({ code, message }) {
      return `${code}: ${message}`;
    }
  };
}
/* global decodeDetections, drawMask, imageToTensor, mapToImage, maskToImageData, squares, pair, values, painted, failure */

const starting = page.waitForEvent('worker');
await page.evaluate(() => void (globalThis.worker = new Worker('/dist/image/index.js', { type: 'module' })));
const hosts = { page, worker: await starting };

for (const [name, host] of Object.entries(hosts)) {
  await host.evaluate(setUp);

  test(`each kind of picture is scaled to the input, in a ${name}`, async () => {
    const results = await host.evaluate(async () => {
      const canvas = new OffscreenCanvas(16, 8);
      canvas.getContext('2d').putImageData(pair(8), 0, 0);
      const pictures = [pair(8), canvas, await createImageBitmap(canvas), new VideoFrame(canvas, { timestamp: 0 })];
      if (globalThis.document) {
        const image = new Image();
        image.src = URL.createObjectURL(await canvas.convertToBlob());
        await image.decode();
        image.width = 3; // How it is shown is no matter.
        const shown = Object.assign(document.createElement('canvas'), { width: 16, height: 8 });
        const video = Object.assign(document.createElement('video'), { muted: true, srcObject: shown.captureStream() });
        shown.getContext('2d').drawImage(canvas, 0, 0);
        await video.play();
        pictures.push(image, shown, video);
      }
      return Promise.all(pictures.map((picture) => values(picture, { shape: [1, 1, 2, 3] }, { layout: 'nhwc' })));
    });
    assert.equal(results.length, name === 'page' ? 7 : 4);
    for (const result of results) {
      // A video may pass through YUV.
      for (const [i, expected] of [10, 20, 30, 200, 100, 0].entries())
        assert.ok(Math.abs(result[i] - expected) <= 3, `${result}`);
    }
  });

  test(`a mask lines up with its letterboxed picture, in a ${name}`, async () => {
    const { size, alphas } = await host.evaluate(async () => {
      const { placement } = await imageToTensor(pair(4), { shape: [1, 8, 8, 3] }, { fit: 'letterbox' });
      const data = Int32Array.of(2, 2, 2, 2, 1, 0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 2);
      const colors = [
        [0, 0, 0, 0],
        [255, 0, 0],
        [0, 0, 255],
      ];
      const image = maskToImageData({ data, shape: [1, 4, 4], type: 'int32' }, { colors, placement });
      return {
        size: [image.width, image.height],
        alphas: image.data
          .filter((_, i) => i % 4 === 3)
          .map((a) => a / 255)
          .join(''),
      };
    });
    assert.deepEqual(size, [8, 4]);
    assert.equal(alphas, ['11000000', '11000000', '00000011', '00000011'].join(''));
  });
}

/** `compute` returns a list, whose items may be promises. */
const inPage = (compute) => page.evaluate(`Promise.all((${compute})())`);
const expectIn = async (compute, expected) => assert.deepEqual(await inPage(compute), expected);

test('layout, order, mean and scale', () =>
  expectIn(
    () => [
      values(pair(), { shape: [1, 3, 1, 2] }),
      values(pair(), { shape: [3, 1, 2] }, { order: 'bgr', mean: [30, 20, 10], scale: [1, 0.5, 0.25] }),
      values(pair(), { shape: [1, 1, 2, 3] }, { layout: 'nhwc', mean: 100, scale: 0.5 }),
      values(
        squares([
          [
            [10, 20, 30],
            [200, 100, 50],
          ],
        ]),
        { shape: [1, 1, 1, 2] },
      ), // 0.299 R + 0.587 G + 0.114 B
    ],
    [
      [10, 200, 20, 100, 30, 0],
      [0, -30, 0, 40, 0, 47.5],
      [-45, -40, -35, 50, 0, -50],
      [18, 124],
    ],
  ));

test('integers, quantization and float16', () =>
  expectIn(() => {
    const shape = [1, 3, 1, 2];
    const quantization = { scales: [1 / 64], zeroPoints: [-100], axis: 0 };
    const perChannel = { scales: [1, 2, 10], zeroPoints: [0, 1, 2], axis: 1 };
    return [
      values(pair(), { shape, type: 'uint8', quantization }),
      values(pair(), { shape, type: 'int8', quantization }),
      values(pair(), { shape, type: 'int8', quantization }, { scale: 1 / 32 }),
      values(pair(), { shape, type: 'uint8', quantization: perChannel }, { scale: 1 }),
      values(pair(), { shape, type: 'float16' }, { scale: 0.1 }).then((bits) => bits.slice(0, 3)),
      imageToTensor(pair(), { shape, type: 'int32' }).then(({ data }) => data.constructor.name),
    ];
  }, [
    [10, 200, 20, 100, 30, 0],
    [-118, 72, -108, -28, -98, -128],
    [-80, 127, -60, 100, -40, -100],
    [10, 200, 11, 51, 5, 2],
    [0x3c00, 0x4d00, 0x4000],
    'Int32Array',
  ]));

test('a letterbox, a crop and a region, each with its way back', () =>
  expectIn(() => {
    const stripes = squares(
      [
        [
          [1, 0, 0],
          [2, 0, 0],
          [3, 0, 0],
          [4, 0, 0],
        ],
      ],
      8,
    );
    return [
      [[3, 4, 4], { fit: 'letterbox', background: [9, 0, 0] }],
      [[3, 1, 2], { fit: 'crop' }],
      [[3, 1, 2], { region: { x: 24, y: 0, width: 16, height: 8 } }],
    ].map(async ([shape, options]) => {
      const { data, placement } = await imageToTensor(stripes, { shape }, options);
      return [
        data.slice(0, data.length / 3).join(''),
        mapToImage({ x: 1, y: 1, score: 7 }, placement),
        mapToImage({ x: 0.5, y: 0.25, width: 0.5, height: 0.25 }, placement, { normalized: true }),
      ];
    });
  }, [
    ['9999123499999999', { x: 8, y: 0, score: 7 }, { x: 16, y: 0, width: 16, height: 8 }],
    ['23', { x: 16, y: 8, score: 7 }, { x: 16, y: 2, width: 8, height: 2 }],
    ['40', { x: 32, y: 8, score: 7 }, { x: 32, y: 2, width: 8, height: 2 }],
  ]));

test('a region is turned and mirrored, and points, boxes and masks find their way back', async () => {
  const results = await inPage(() => {
    // prettier-ignore
    const picture = squares([[1, 2, 3], [4, 5, 6], [7, 8, 9]].map((row) => row.map((red) => [red, 0, 0])), 16);
    const region = { x: 0, y: 16, width: 48, height: 16 };
    const turns = [{ rotation: Math.PI / 2 }, { mirrored: true }, { rotation: -Math.PI / 2, mirrored: true }];
    return turns.map(async (turn) => {
      const options = { region: { ...region, ...turn }, fit: 'letterbox', layout: 'nchw' };
      const { data, placement } = await imageToTensor(picture, { shape: [3, 3, 3] }, options);
      const rounded = ({ x, y }) => [x, y].map((value) => Math.round(value) + 0);
      const box = mapToImage({ x: 0, y: 1, width: 2, height: 1 }, placement);
      const mask = { data: Int32Array.of(1, 1, 1, 1, 0, 0, 1, 1, 1), shape: [3, 3], type: 'int32' };
      const style = {
        colors: [
          [0, 0, 0, 0],
          [1, 0, 0],
        ],
        placement,
      };
      const context = new OffscreenCanvas(48, 48).getContext('2d');
      drawMask(context, mask, style);
      const opaqueSquares = ({ data }) =>
        [0, 1, 2, 3, 4, 5, 6, 7, 8]
          .filter((i) => data[4 * (48 * (8 + 16 * Math.floor(i / 3)) + 8 + 16 * (i % 3)) + 3])
          .map((i) => i + 1);
      return {
        reds: data.slice(0, 9).join(''),
        points: mapToImage(Float32Array.of(0.5, 1.5, 9, 3, 2, 9), placement, { stride: 3 }).map(rounded),
        inBox: (await values(picture, { shape: [3, 1, 2] }, { region: box })).slice(0, 2),
        masks: [context.getImageData(0, 0, 48, 48), maskToImageData(mask, style)].flatMap(opaqueSquares),
      };
    });
  });
  // prettier-ignore
  assert.deepEqual(results, [
    { reds: '000258000', points: [[24, 8], [16, 48]], inBox: [2, 5], masks: [2, 2] },
    { reds: '000654000', points: [[40, 24], [0, 32]], inBox: [6, 5], masks: [6, 6] },
    { reds: '000258000', points: [[24, 8], [32, 48]], inBox: [2, 5], masks: [2, 2] },
  ]);
});

test('detections are placed by their anchors, and the less likely of two that overlap is dropped', () =>
  expectIn(() => {
    const box = (width, height) => ({ x: 0, y: 0, width, height });
    const placement = { image: box(32, 16), from: box(32, 16), tensor: box(16, 8), to: box(16, 8) };
    // Two anchors each at (4, 4) and (12, 4), then one at (8, 4).
    const anchors = [
      { stride: 8, perCell: 2 },
      { stride: 16, perCell: 1 },
    ];
    const floats = (...rows) => ({ data: Float32Array.from(rows.flat()), type: 'float32' });
    const scores = floats([-1, 0, 1, NaN, 100]);
    const boxes = floats(
      [0, 0, 1, 1, 0, 0],
      [1, -1, 2, 4, -4, 0],
      [0, 0, 4, 4, 0, 0],
      [0, 0, 1, 1, 0, 0],
      [3, 0, 4, 4, 1, 2],
    );
    return decodeDetections({ boxes, scores, anchors, placement });
  }, [
    { x: 18, y: 4, width: 8, height: 8, score: 1, keypoints: [{ x: 18, y: 12 }] },
    { x: 8, y: 2, width: 4, height: 8, score: 0.5, keypoints: [{ x: 0, y: 8 }] },
  ]));

test("a tilted face's landmarks are where the upright face's are", async () => {
  const files = { '/detector': readFileSync(faceModel), '/mesher': unpackLandmarkModel() };
  const site = await serve(
    folders,
    { 'Access-Control-Allow-Origin': '*' },
    (url, response) => files[url] && response.end(files[url]),
  );
  const errors = await page.evaluate(async (site) => {
    const { load } = await import('/dist/index.js');
    const [detector, mesher] = await Promise.all([load(`${site}detector`), load(`${site}mesher`)]);
    const photo = await createImageBitmap(await (await fetch('/samples/portrait_astronaut.png')).blob());
    const anchors = [
      { stride: 8, perCell: 2 },
      { stride: 16, perCell: 6 },
    ];
    async function landmarksAt(degrees) {
      const turn = new DOMMatrix().translate(256, 256).rotate(degrees).translate(-225, -140);
      const context = new OffscreenCanvas(512, 512).getContext('2d');
      context.setTransform(turn);
      context.drawImage(photo, 0, 0, 512, 512);
      const input = await imageToTensor(context.canvas, detector.inputs[0], { mean: 127.5, scale: 1 / 127.5 });
      const { regressors: boxes, classificators: scores } = detector.runSync({ input });
      const [{ x, y, width, keypoints }] = decodeDetections({ boxes, scores, anchors, placement: input.placement });
      const rotation = Math.atan2(keypoints[1].y - keypoints[0].y, keypoints[1].x - keypoints[0].x);
      const region = { x: x - width / 4, y: y - width / 4, width: 1.5 * width, height: 1.5 * width, rotation };
      const crop = await imageToTensor(context.canvas, mesher.inputs[0], { region, scale: 1 / 255 });
      const points = mapToImage(mesher.runSync({ input_1: crop }).conv2d_21.data, crop.placement, { stride: 3 });
      return points.map((point) => turn.inverse().transformPoint(point));
    }
    const upright = await landmarksAt(0);
    const meanError = (points) =>
      points.reduce((sum, { x, y }, i) => sum + Math.hypot(x - upright[i].x, y - upright[i].y), 0) / points.length;
    return [meanError(await landmarksAt(45)), meanError(await landmarksAt(-30))];
  }, site);
  assert.ok(
    errors.every((error) => error < 2),
    `${errors} pixels`,
  );
});

test('after its first frame, drawMask makes no pixels and reads none back', () =>
  expectIn(() => {
    const box = (width, height) => ({ x: 0, y: 0, width, height });
    const placement = { image: box(1280, 720), from: box(1280, 720), tensor: box(8, 8), to: box(8, 8) };
    const context = new OffscreenCanvas(1280, 720).getContext('2d');
    const draw = () => drawMask(context, { data: new Float32Array(64), shape: [8, 8], type: 'float32' }, { placement });
    draw();
    const { prototype } = OffscreenCanvasRenderingContext2D;
    const [classes, { getImageData }] = [{ ImageData, OffscreenCanvas }, prototype];
    globalThis.ImageData = globalThis.OffscreenCanvas = () => 0;
    const count = { reads: 0 };
    prototype.getImageData = () => count.reads++;
    try {
      draw(); // `new` throws on an arrow function.
    } finally {
      Object.assign(globalThis, classes);
      prototype.getImageData = getImageData;
    }
    return [count.reads];
  }, [0]));

test('a given array is filled', () =>
  expectIn(() => {
    const into = new Float32Array(6);
    return [imageToTensor(pair(), { shape: [3, 1, 2] }, { into }).then(({ data }) => data === into && into.join())];
  }, ['10,200,20,100,30,0']));

test('an open size comes from the options or the picture', () =>
  expectIn(
    () =>
      [{}, { height: 2 }, { width: 5, height: 7 }].map(
        async (size) => (await imageToTensor(pair(4), { shape: ['n', 3, 'h', -1] }, size)).shape,
      ),
    [
      [1, 3, 4, 8],
      [1, 3, 2, 4],
      [1, 3, 7, 5],
    ],
  ));

test('transparent pixels show the background, and nothing of the last picture', () =>
  expectIn(() => {
    const pictures = [
      pair(8),
      squares(
        [
          [
            [50, 50, 50, 0],
            [0, 0, 0, 51],
          ],
        ],
        8,
      ),
    ];
    return pictures.map((picture) => values(picture, { shape: [3, 1, 2] }, { background: [255, 100, 0] }));
  }, [
    [10, 200, 20, 100, 30, 0],
    [255, 204, 100, 80, 0, 0],
  ]));

test('fine detail is averaged, not sampled', async () => {
  const gray = await page.evaluate(() => {
    const row = Array.from({ length: 64 }, (_, x) => Array(3).fill(x % 8 === 0 ? 240 : 0));
    return values(squares(Array(64).fill(row)), { shape: [1, 8, 8, 1] });
  });
  for (const value of gray) assert.ok(Math.abs(value - 30) <= 2, `${gray}`);
});

test('a YUV frame gives what the browser would draw of it, even if it is closed at once', async () => {
  const errors = await inPage(() => {
    const [width, height] = [192, 128];
    const plane = (step, value) =>
      Array.from({ length: (width * height) / step ** 2 }, (_, i) =>
        value((i * step) % width, Math.floor((i * step) / width) * step),
      );
    const [y, u, v] = [
      plane(1, (x, y) => 50 + x / 2 + y / 3),
      plane(2, (x) => 100 + x / 4),
      plane(2, (_, y) => 155 - y / 3),
    ];
    const planes = { I420: [y, u, v].flat(), NV12: [y, u.map((each, i) => [each, v[i]])].flat(2) };
    const space = (matrix, fullRange) => ({ colorSpace: { matrix, fullRange, primaries: 'bt709', transfer: 'bt709' } });
    return [
      ['I420', space('bt709', false), {}],
      ['NV12', space('smpte170m', false), { fit: 'letterbox', background: [9, 90, 200] }],
      ['I420', space('smpte170m', true), { fit: 'crop' }],
      ['NV12', { displayWidth: 96, displayHeight: 128 }, { region: { x: 30, y: 50, width: 60, height: 70 } }],
      ['I420', { visibleRect: { x: 32, y: 16, width: 100, height: 100 } }, {}],
      ['I420', { rotation: 90 }, {}],
    ].map(async ([format, traits, options]) => {
      const frame = new VideoFrame(Uint8Array.from(planes[format]), {
        format,
        codedWidth: width,
        codedHeight: height,
        timestamp: 0,
        ...traits,
      });
      const canvas = new OffscreenCanvas(frame.displayWidth, frame.displayHeight);
      canvas.getContext('2d').drawImage(frame, 0, 0);
      const both = [frame, canvas].map((picture) => values(picture, { shape: [24, 24, 3] }, options));
      frame.close();
      const [actual, expected] = await Promise.all(both);
      return Math.max(...actual.map((value, i) => Math.abs(value - expected[i])));
    });
  });
  assert.ok(Math.max(...errors) <= 4, `${errors}`);
});

test('masks of strengths and of classes', () =>
  expectIn(() => {
    const floats = (shape, ...data) => ({ shape, type: 'float32', data: Float32Array.from(data) });
    const alphas = (...args) => painted(...args).filter((_, i) => i % 4 === 3);
    const colors = [
      [1, 2, 3],
      [4, 5, 6, 7],
    ];
    return [
      painted(floats([1, 2], 0.2, 2), { color: [1, 2, 3] }),
      alphas(floats([1, 2, 2, 1], -1, 0, 4, NaN), { range: [-1, 4], color: [0, 0, 0, 100] }),
      alphas(floats([1, 2, 1, 2], 1, 0, 0.4, 0.6), { layout: 'nchw', channel: 1, threshold: 0.5 }),
      alphas({ shape: [1, 2], type: 'int8', data: Int8Array.of(-128, 0) }),
      alphas({ shape: [1, 2], type: 'float16', data: Uint16Array.of(0x3400, 0x3c00) }),
      painted(floats([1, 1, 2, 2], 0, 1, -1, -2), { layout: 'nhwc', colors }),
      painted({ shape: [1, 2], type: 'int64', data: BigInt64Array.of(1n, 5n) }, { colors }),
      [
        [1, 150, 8, 8],
        [1, 8, 8, 150],
        [1, 12, 16, 2],
      ].map((shape) => {
        const data = new Float32Array(shape.reduce((a, b) => a * b));
        return maskToImageData({ shape, type: 'float32', data }, { colors }).width;
      }),
    ];
  }, [
    [1, 2, 3, 51, 1, 2, 3, 255],
    [0, 20, 100, 0],
    [0, 255],
    [0, 128],
    [64, 255],
    [4, 5, 6, 7, 1, 2, 3, 255],
    [4, 5, 6, 7, 0, 0, 0, 0],
    [8, 8, 16],
  ]));

test('a mistake is named', async () => {
  const pairs = await inPage(() => {
    const input = { shape: [1, 4, 4, 3] };
    const closed = new VideoFrame(pair().data, { format: 'RGBA', codedWidth: 2, codedHeight: 1, timestamp: 0 });
    closed.close();
    const box = { x: 0, y: 0, width: 4, height: 4 };
    const placement = { image: box, from: box, tensor: box, to: box };
    const scores = { shape: [1, 8, 8, 2], type: 'float32', data: new Float32Array(128) };
    return [
      ['createImageBitmap', () => values(new Blob(), input)],
      ['no pixels', () => values(closed, input)],
      ['no pixels', () => values(document.createElement('video'), input)],
      ['no pixels', () => values(new Image(4, 4), input)],
      ["model's inputs", () => values(pair())],
      ['one image', () => values(pair(), { shape: [2, 4, 4, 3] })],
      ["option 'layout'", () => values(pair(), { shape: [1, 3, 4, 3] })],
      ["no option 'std'", () => values(pair(), input, { std: 1 })],
      ["'fit' must be", () => values(pair(), input, { fit: 'contain' })],
      ["input's is 4", () => values(pair(), input, { width: 5 })],
      ['each of 3', () => values(pair(), input, { mean: [1, 2] })],
      ["can't hold", () => values(pair(), { ...input, type: 'uint8' }, { scale: 1 / 255 })],
      ["'region' must be", () => values(pair(), input, { region: { x: 0, y: 0 } })],
      ["no option 'region.angle'", () => values(pair(), input, { region: { ...box, angle: 1 } })],
      ['radians', () => values(pair(), input, { region: { ...box, rotation: '1' } })],
      ['not points of 3', () => mapToImage(new Float32Array(4), placement, { stride: 3 })],
      ['must be floats', () => mapToImage(new Uint8Array(4), placement)],
      ["canvas's 2D", () => drawMask(new OffscreenCanvas(1, 1), scores)],
      ['makes 0 anchors', () => decodeDetections({ boxes: scores, scores, anchors: [], placement })],
      ["no 'layout'", () => values(pair(), { ...input, layout: 'nhwc' })],
      ['Float32Array of 48', () => values(pair(), input, { into: new Uint8Array(48) })],
      ['2 channels', () => painted(scores)],
      ['must be a tensor', () => painted(scores.data)],
      ["'mean' must be", () => Promise.all([values(pair(), input), values(pair(), input, { mean: NaN })])],
      ["no option 'normalised'", () => mapToImage({ x: 0, y: 0 }, placement, { normalised: true })],
      ['an x and a y', () => mapToImage([0, 0], placement)],
      ['the placement', () => mapToImage({ x: 0, y: 0 }, input)],
    ].map(async ([expected, call]) => [expected, await failure(call)]);
  });
  for (const [expected, message] of pairs) assert.match(message, new RegExp(`^invalid-argument: .*${expected}`));
});

test("a picture from another origin is refused, and doesn't spoil the next", async () => {
  const url = `${await serve(folders)}samples/portrait_astronaut.png`;
  const [refusal, next] = await page.evaluate(async (src) => {
    const image = Object.assign(new Image(), { src });
    await image.decode();
    return Promise.all([image, pair(8)].map((picture) => failure(() => values(picture, { shape: [3, 1, 2] }))));
  }, url);
  assert.match(refusal, /^read-failed: .*cross-origin/);
  assert.deepEqual(next, [10, 200, 20, 100, 30, 0]);
});
