// A compiled model where there is no bundler. The bundlers' own tests have one too.
import assert from 'node:assert/strict';
import { readdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { compile } from '../../dist/compile/index.js';
import { createRuntime } from '../../dist/index.js';
import { launchChromium } from '../browser/chromium.mjs';
import { serve } from '../browser/server.mjs';
import { createApp, runTool, visit } from './app.mjs';
import { addCompiledFace, assertCompiledOutcome } from './compiled-face.mjs';

const app = addCompiledFace(createApp('compiled'));
const browser = await launchChromium(['--js-flags=--expose-statistics']);
after(() => browser.close());

const underPolicy = (policy, onRequest) => serve({ '': app }, { 'Content-Security-Policy': policy }, onRequest);

test('a page fetches the script, the weights and one module, under a strict policy', async () => {
  const requests = [];
  const url = await underPolicy("script-src 'self' 'wasm-unsafe-eval'", (each) => requests.push(each));
  const { outcome, messages } = await visit(browser, url);
  assertCompiledOutcome(outcome);
  assert.deepEqual(messages, []);
  const [code, ...others] = requests
    .filter((each) => each.startsWith('/face/'))
    .sort((a, b) => b.endsWith('.wasm') - a.endsWith('.wasm'));
  assert.equal(code, `/face/${process.arch === 'arm64' ? 'arm' : 'x86'}-relaxed.wasm`);
  assert.deepEqual(others, ['/face/index.js', '/face/weights.bin']);
});

test('where a policy blocks wasm, the error names the directive', async () => {
  const { error } = (await visit(browser, await underPolicy("script-src 'self'"))).outcome;
  assert.equal(error.code, 'wasm-unavailable');
  assert.match(error.message, /needs .*'wasm-unsafe-eval'/);
});

test('workerd, which forbids compiling, runs it', () => {
  // These are Wrangler's default rules.
  const kinds = { '.js': 'esModule', '.wasm': 'wasm', '.bin': 'data' };
  const files = ['worker.js', 'face-case.js', ...readdirSync(path.join(app, 'face')).map((name) => `face/${name}`)];
  const modules = files
    .filter((file) => path.extname(file) in kinds)
    .map((file) => `(name = "${file}", ${kinds[path.extname(file)]} = embed "${file}")`);
  writeFileSync(
    path.join(app, 'config.capnp'),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      services = [(name = "web", worker = (modules = [${modules}], compatibilityDate = "2025-06-01"))],
    );`,
  );
  assertCompiledOutcome(JSON.parse(/\{.*\}/.exec(runTool(app, 'workerd/bin/workerd', 'test', 'config.capnp'))));
});

/** A recurrent layer that works out a mask for each frame. */
function denoiser(runtime) {
  const net = runtime.createNetwork();
  const weights = (phase) => ({
    data: Float32Array.from({ length: 128 * 128 }, (_, i) => Math.sin(i * i + phase) / 8),
    shape: [128, 128],
  });
  const [noisy, memory] = ['noisy', 'memory'].map((name, i) => net.addInputLayer(i, { shape: [1, 128] }, name));
  const terms = [noisy, memory].map((input, i) => net.addFullyConnectedLayer({}, [input, weights(i)]));
  const next = net.addActivationLayer({ function: 'tanh' }, net.addElementwiseBinaryLayer({}, terms));
  const mask = net.addActivationLayer({ function: 'sigmoid' }, net.addFullyConnectedLayer({}, [next, weights(2)]));
  net.addOutputLayer(0, net.addElementwiseBinaryLayer({ operation: 'mul' }, [noisy, mask]), 'clean');
  net.addOutputLayer(1, next, 'next');
  return net;
}

test("a denoiser with state runs in an AudioWorklet's process(), and makes no garbage", async () => {
  const runtime = await createRuntime();
  const state = { memory: 'next' };
  await compile(denoiser(runtime).serialize(), { state, output: path.join(app, 'denoiser') });
  const { outcome, messages } = await visit(browser, `${await serve({ '': app })}audio.html`);
  assert.deepEqual(messages, []);

  const reference = await runtime.load(denoiser(runtime), { state, backends: ['CpuRef'] });
  const expected = [0, 1, 2].flatMap(() => [...reference.runSync({ noisy: Array(128).fill(0.25) }).clean.data]);
  assert.ok(expected.every((value, i) => Math.abs(value - outcome.filling.start[i]) < 1e-5));
  // Measuring allocates a little too. That it sees garbage at all is shown by runs that make new arrays.
  assert.ok(outcome.filling.bytesPerFrame < 8, `${outcome.filling.bytesPerFrame} bytes in each frame`);
  assert.ok(outcome.allocating.bytesPerFrame > 100);
});
