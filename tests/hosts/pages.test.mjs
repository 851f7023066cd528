import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertFaceOutcome } from '../browser/face-model.mjs';
import { ISOLATED } from './app.mjs';
import { app, runPage } from './site.mjs';

const runIn = (host, policy) => runPage({ host, headers: policy && { 'Content-Security-Policy': policy } });

for (const host of ['page', 'worker']) {
  for (const policy of [undefined, "script-src 'self' 'wasm-unsafe-eval'"]) {
    test(`a model runs silently in a ${host}, with no bundler, under ${policy ?? 'no policy'}`, async () => {
      const { outcome, messages } = await runIn(host, policy);
      assertFaceOutcome(outcome);
      assert.deepEqual(messages, []);
    });
  }

  test(`where a policy blocks wasm in a ${host}, the error names the directive`, async () => {
    const { error } = (await runIn(host, "script-src 'self'")).outcome;
    assert.equal(error.code, 'wasm-unavailable');
    assert.match(error.message, /needs .*'wasm-unsafe-eval'/);
  });
}

test('a page fetches one script of the package, and then the core', async () => {
  const { requests } = await runIn('page');
  const ours = requests.slice(requests.indexOf('index.js')).filter((name) => name !== 'face.tflite');
  assert.deepEqual(ours, ['index.js', 'core.wasm']);
});

const HTML = '<!doctype html><title>Not found</title>';

test('HTML in place of a file gives an error that names its URL', async () => {
  for (const [file, type, code] of [
    ['core.wasm', 'text/html', 'read-failed'],
    ['core.wasm', 'application/wasm', 'read-failed'],
    ['face.tflite', 'text/html', 'invalid-model'],
  ]) {
    const { error } = (await runPage({ answers: { [file]: [type, HTML] } })).outcome;
    assert.equal(error.code, code);
    assert.match(error.message, new RegExp(`http://127.0.0.1:\\d+/\\S+/?${file}`));
  }
});

test('HTML in place of a worker is named, and leaves one thread', async () => {
  const answers = { 'kernel-worker.js': ['text/html', HTML], 'model-worker.js': ['text/html', HTML] };
  const { outcome } = await runPage({ cores: 2, headers: ISOLATED, answers });
  assertFaceOutcome(outcome);
  assert.match(outcome.threadsReason, /kernel-worker.js could not be loaded/);
  const { error } = (await runPage({ options: { worker: true }, answers })).outcome;
  assert.match(error.message, /model-worker.js could not be loaded/);
});

test('good bytes load silently under a wrong content type', async () => {
  const as = (type, file) => [type, readFileSync(path.join(app, file))];
  const answers = {
    'core.wasm': as('text/plain', 'node_modules/weftnn/dist/core.wasm'),
    'face.tflite': as('text/html', 'public/face.tflite'),
  };
  const { outcome, messages } = await runPage({ answers });
  assertFaceOutcome(outcome);
  assert.deepEqual(messages, []);
});

test('a model runs in an AudioWorklet, and inside its process()', async () => {
  const { outcome, messages } = await runPage({ host: 'worklet', headers: ISOLATED });
  assertFaceOutcome(outcome);
  assert.deepEqual([outcome.globals, outcome.profiled, outcome.sample, messages], [[], ['größe 音'], 0.5, []]);
  assert.equal(outcome.withoutCore.error.code, 'read-failed');
  assert.match(outcome.withoutCore.error.message, /the option 'wasm'/);
});
