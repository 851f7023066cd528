// A load that is aborted, or fails for any reason, leaves no download running.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { addWithExternalData } from './onnx-writer.mjs';
import { failure, runtime, serve } from './support.mjs';

const model = addWithExternalData('w.bin');
const weights = new Uint8Array(8);
const core = readFileSync(new URL(import.meta.resolve('weftnn/core.wasm')));

/** A URL that sends the start of a file and stalls. `closed` waits for the client to hang up. */
async function stalling(t, bytes, status = 200) {
  let answer;
  const asked = new Promise((resolve) => (answer = resolve));
  const route = (response) => {
    response.writeHead(status, { 'content-type': 'application/wasm' }).write(bytes.subarray(0, 4));
    answer({ closed: once(response, 'close') });
  };
  return { url: `${await serve(t, { '/file': route })}/file`, asked, closed: asked.then(({ closed }) => closed) };
}

/** Where a source can be given, with the file that belongs there. */
const PLACES = {
  'the model': [model, (source) => [source, { externalData: { 'w.bin': weights } }]],
  'external data': [weights, (source) => [model, { externalData: { 'w.bin': source } }]],
  "the option 'wasm'": [core, (source) => [model, { externalData: { 'w.bin': weights }, wasm: source }]],
};

for (const worker of [false, true]) {
  const where = worker ? 'in a worker' : 'here';

  for (const [place, [bytes, argumentsWith]] of Object.entries(PLACES)) {
    test(`an abort stops the download of ${place}, ${where}`, async (t) => {
      for (const kind of ['URL', 'Response', 'stream']) {
        let source, isRead, closed;
        if (kind === 'stream') {
          const hooks = {};
          [isRead, closed] = ['pull', 'cancel'].map((name) => new Promise((resolve) => (hooks[name] = resolve)));
          source = new Response(new ReadableStream(hooks, { highWaterMark: 0 }));
        } else {
          const file = await stalling(t, bytes);
          [source, isRead, closed] = [kind === 'URL' ? file.url : await fetch(file.url), file.asked, file.closed];
        }
        const controller = new AbortController();
        const [file, options] = argumentsWith(source);
        const loading = load(file, { ...options, worker, signal: controller.signal });
        await isRead;
        controller.abort();
        await assert.rejects(loading, failure('aborted'));
        await closed;
      }
    });
  }

  test(`a failure of one file stops the others, and an error page, ${where}`, async (t) => {
    const [wasm, data] = [await stalling(t, core), await stalling(t, weights)];
    const late = await serve(t, { '/file': (response) => wasm.asked.then(() => response.writeHead(500).end()) });
    const options = { worker, wasm: wasm.url, externalData: { 'w.bin': await fetch(data.url) } };
    await assert.rejects(load(`${late}/file`, options), failure('read-failed', '500'));
    await Promise.all([wasm.closed, data.closed]);

    const file = await stalling(t, model);
    const lateCore = await serve(t, { '/core': (response) => file.asked.then(() => response.end('<html>')) });
    await assert.rejects(load(file.url, { worker, wasm: `${lateCore}/core` }), failure('read-failed', 'core.wasm'));
    const page = await stalling(t, model, 404);
    await assert.rejects(load(page.url, { worker }), failure('read-failed', '404'));
    await Promise.all([file.closed, page.closed]);
  });

  test(`a Response is followed as it arrives, and a failure in it or in onProgress ends it, ${where}`, async (t) => {
    const file = await stalling(t, model);
    const thrown = new Error('enough');
    const onProgress = () => assert.fail(thrown);
    await assert.rejects(load(await fetch(file.url), { worker, onProgress }), thrown);
    await file.closed;
    const broken = new Response(new ReadableStream({ pull: (stream) => stream.error(new Error('torn')) }));
    await assert.rejects(load(broken, { worker }), failure('read-failed', "can't read the response: torn"));
  });
}

test('a Response is cancelled even by a call that never starts to read it', async () => {
  for (const [code, call] of [
    ['aborted', (source) => load(source, { signal: AbortSignal.abort() })],
    ['aborted', (source) => load(source, { signal: AbortSignal.abort(), worker: true })],
    ['aborted', (source) => runtime.load(source, { signal: AbortSignal.abort() })],
    ['aborted', (source) => runtime.parse(source, { signal: AbortSignal.abort() })],
    ['invalid-argument', (source) => load(source, { thread: 1 })],
    ['invalid-argument', (wasm) => createRuntime({ wasm, threads: 0 })],
    ['invalid-model', (source) => load(weights, { externalData: { other: source } })],
  ]) {
    let isCancelled = false;
    const body = new ReadableStream({ cancel: () => void (isCancelled = true) });
    await assert.rejects(call(new Response(body)), failure(code));
    assert.ok(isCancelled, String(call));
  }
});
