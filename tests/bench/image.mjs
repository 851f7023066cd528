// Times imageToTensor and masks on a 720p frame in Chromium, beside a run of each model that is named. Uses dist/ as it stands.
import os from 'node:os';
import path from 'node:path';
import { main, root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { serve } from '../browser/server.mjs';

const ISOLATED = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

async function measure(models) {
  const { load } = await import('/dist/index.js');
  const { drawMask, imageToTensor, maskToImageData } = await import('/dist/image/index.js');
  const median = async (work, prepare = () => undefined) => {
    const times = [];
    for (const end = performance.now() + 700; performance.now() < end;) {
      const subject = prepare();
      const start = performance.now();
      await work(subject);
      times.push(performance.now() - start);
      subject?.close?.();
    }
    return times.sort((a, b) => a - b)[times.length >> 1].toFixed(2);
  };

  const [width, height] = [1280, 720];
  const context = new OffscreenCanvas(width, height).getContext('2d');
  const photo = await createImageBitmap(await (await fetch('/samples/portrait_astronaut.png')).blob());
  context.drawImage(photo, 0, 0, width, height);
  const pixels = context.getImageData(0, 0, width, height);
  const planes = pixels.data.slice(0, width * height * 1.5);
  // Each is new, as in a video, or the browser would reuse what it made of the last.
  const sources = {
    'VideoFrame (I420)': () =>
      new VideoFrame(planes, { format: 'I420', codedWidth: width, codedHeight: height, timestamp: 0 }),
    Canvas: () => (context.putImageData(pixels, 0, 0), context.canvas),
    ImageData: () => pixels,
  };
  const rows = [];
  for (const [name, next] of Object.entries(sources)) {
    const time = (options) =>
      median((frame) => imageToTensor(frame, { shape: [1, 224, 224, 3] }, { scale: 1 / 255, ...options }), next);
    const times = [
      await time({}),
      await time({ into: new Float32Array(224 * 224 * 3) }),
      await time({ antialias: false }),
    ];
    rows.push(`${name}: ${times[0]} ms; into a given array, ${times[1]} ms; without antialias, ${times[2]} ms`);
  }
  const { placement } = await imageToTensor(pixels, { shape: [1, 256, 256, 3] }, { fit: 'letterbox' });
  const mask = {
    data: new Float32Array(256 * 256).map((_, i) => Math.sin(i / 99) ** 2),
    shape: [256, 256],
    type: 'float32',
  };
  const ways = {
    drawMask: () => drawMask(context, mask, { placement }),
    'maskToImageData and putImageData': () => context.putImageData(maskToImageData(mask, { placement }), 0, 0),
  };
  // Reading a pixel makes the canvas do what it has put off.
  for (const [name, draw] of Object.entries(ways))
    rows.push(`${name}: ${await median(() => (draw(), context.getImageData(0, 0, 1, 1)))} ms`);
  for (const url of models) {
    const model = await load(url, { threads: 1 });
    const inputs = { [model.inputs[0].name]: await imageToTensor(pixels, model.inputs[0]) };
    rows.push(`${url.split('/').pop()}: ${await median(() => model.runSync(inputs))} ms`);
  }
  return rows;
}

await main(async () => {
  const files = process.argv.slice(2).map((file) => path.resolve(file));
  const folders = {
    '': path.join(root, 'tests/browser/pages'),
    dist: path.join(root, 'dist'),
    samples: path.join(root, 'demo/samples'),
    ...Object.fromEntries(files.map((file, i) => [`model${i}`, path.dirname(file)])),
  };
  const browser = await launchChromium();
  try {
    const { page } = await openPage(browser, `${await serve(folders, ISOLATED)}blank.html`);
    console.log(`Chromium ${browser.version()}, ${os.cpus()[0].model}, one thread`);
    const urls = files.map((file, i) => `/model${i}/${path.basename(file)}`);
    console.log((await page.evaluate(measure, urls)).join('\n'));
  } finally {
    await browser.close();
  }
});
