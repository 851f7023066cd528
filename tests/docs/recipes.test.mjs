// Builds the recipes and the README's example with Vite, from the packed package, and checks what each finds.
import assert from 'node:assert/strict';
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { npmModules, pypiFiles, requireFrom, runPython } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { drawPhoto } from '../browser/demo/files.mjs';
import { faceModel } from '../browser/face-model.mjs';
import { cameraFlags, OUTLINE, PERSON_SHARE, measureOpacity } from '../browser/portrait.mjs';
import { ISOLATION, serve } from '../browser/server.mjs';
import { modules } from '../ort/site.mjs';
import { installApp } from '../package/tarball.mjs';
import { examples, kindOf } from './pages.mjs';

const PROMPT = 'once';

const app = installApp(path.join(root, 'build/doc-recipes'), []);
const inApp = (file) => path.join(app, file);
mkdirSync(inApp('public/models'), { recursive: true });
symlinkSync(path.join(modules, '@huggingface'), inApp('node_modules/@huggingface'));
for (const [name, source] of Object.entries({
  'face_detection_short_range.tflite': faceModel,
  'photo.png': path.join(root, 'demo/samples/portrait_astronaut.png'),
  'talk.wav': path.join(pypiFiles('pyannote.audio==3.3.2'), 'pyannote/audio/sample/sample.wav'),
  'models/silero_vad.onnx': path.join(pypiFiles('silero-vad==6.2.3'), 'silero_vad/data/silero_vad.onnx'),
  'models/selfie_segmentation.tflite': `${npmModules('demo')}/@mediapipe/selfie_segmentation/selfie_segmentation.tflite`,
})) {
  cpSync(source, inApp(`public/${name}`));
}
const expectedText = runPython(
  ['onnx==1.21.0', 'onnxruntime==1.32.0', 'numpy==2.4.6'],
  [path.join(root, 'tests/docs/writer.py'), inApp('public/models/writer'), PROMPT],
).trim();

for (const { file, code } of examples.filter((each) => kindOf(each) === 'recipe')) writeFileSync(inApp(file), code);
writeFileSync(inApp('readme.js'), `${examples.find(({ page }) => page === 'README.md').code}export { faces };`);
writeFileSync(
  inApp('index.html'),
  `<!doctype html><link rel="icon" href="data:,"><script type="module">
    import { load } from 'weftnn';
    import { removeBackground } from './camera.js';
    import { loadWriter } from './generate.js';
    import { listen } from './listen.js';
    import { keepOffline } from './offline.js';
    const readme = () => import('./readme.js');
    Object.assign(globalThis, { load, removeBackground, loadWriter, listen, keepOffline, readme });
  </script>`,
);
await requireFrom('demo', 'vite').build({ root: app, configFile: false, logLevel: 'error' });

const browser = await launchChromium([
  ...cameraFlags(inApp('camera.mjpeg')),
  '--autoplay-policy=no-user-gesture-required',
]);
after(() => browser.close());

async function visit(t, onRequest) {
  const { page, messages } = await openPage(browser, await serve({ '': inApp('dist') }, ISOLATION, onRequest));
  t.after(() => page.close().then(() => assert.deepEqual(messages, [])));
  return page;
}

test("the README's example finds the face", async (t) => {
  const page = await visit(t);
  const [face, ...others] = await page.evaluate(async () => (await globalThis.readme()).faces);
  assert.deepEqual(others, []);
  assert.ok(Math.abs(face.x + face.width / 2 - (OUTLINE.left + OUTLINE.right) / 2) < 8);
  assert.ok(Math.abs(face.y + face.height - OUTLINE.bottom) < 10);
});

test('the camera pipeline draws the person, and ends on its signal', async (t) => {
  const page = await visit(t);
  const { buffer } = await drawPhoto(page, { width: 512, height: 512, copies: [{}], type: 'image/jpeg' });
  writeFileSync(inApp('camera.mjpeg'), buffer);
  await page.context().grantPermissions(['camera']);
  await page.evaluate(async () => {
    const [canvas, stop] = [document.body.appendChild(document.createElement('canvas')), new AbortController()];
    new MutationObserver(() => stop.abort()).observe(canvas, { attributes: true });
    await globalThis.removeBackground(canvas, stop.signal);
  });
  assert.ok(Math.abs((await page.locator('canvas').evaluate(measureOpacity)) - PERSON_SHARE) < 0.05);
});

test('the worklet hears silence, and then speech', async (t) => {
  const page = await visit(t);
  const heard = await page.evaluate(async () => {
    const player = new AudioContext();
    const buffer = await player.decodeAudioData(await (await fetch('/talk.wav')).arrayBuffer());
    const [talk, microphone] = [new AudioBufferSourceNode(player, { buffer }), player.createMediaStreamDestination()];
    talk.connect(microphone);
    const heard = [];
    await new Promise((resolve, reject) => {
      const onSpeech = (likelihood) => {
        // By its makers' marks, someone speaks from 8.3 s on.
        if (heard.push(likelihood) === 10) talk.start(0, 8.4);
        if (likelihood > 0.9 || heard.length === 200) resolve();
      };
      globalThis.listen(microphone.stream, onSpeech).catch(reject);
    });
    return heard;
  });
  assert.ok(Math.max(...heard.slice(0, 10)) < 0.1 && Math.max(...heard) > 0.9, `${heard}`);
});

test("the writer gives onnxruntime's text up to its end, twice over", async (t) => {
  const page = await visit(t);
  const texts = await page.evaluate(async (prompt) => {
    const write = await globalThis.loadWriter('/models/writer');
    return [(await Array.fromAsync(write(prompt))).at(-1), (await Array.fromAsync(write(prompt, 5))).at(-1)];
  }, PROMPT);
  assert.deepEqual(texts, [expectedText, expectedText.slice(0, 5)]);
});

test('a second visit downloads only the page, and a third works with no server', async (t) => {
  const requests = [];
  let isDown = false;
  const page = await visit(t, (url, response) => {
    requests.push(url);
    // So that only the service worker keeps anything.
    response.setHeader('Cache-Control', 'no-store');
    if (isDown) response.writeHead(200).destroy();
  });
  const run = async () => {
    await globalThis.keepOffline();
    const model = await globalThis.load('/models/selfie_segmentation.tflite');
    const { activation_10: mask } = await model.run({ input_1: new Float32Array(256 * 256 * 3) });
    return [mask.shape, model.threads];
  };
  const first = await page.evaluate(run);
  assert.deepEqual(first[0], [1, 256, 256, 1]);
  requests.length = 0;
  await page.reload();
  assert.deepEqual(await page.evaluate(run), first);
  assert.deepEqual(
    requests.filter((url) => url !== '/service-worker.js'),
    ['/'],
  );
  isDown = true;
  await page.reload();
  assert.deepEqual(await page.evaluate(run), first);
});
