import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { createRuntime, load } from 'weftnn';
import { addWithExternalData } from './onnx-writer.mjs';
import { failure, floats, networkOf, serve, temporaryFolder } from './support.mjs';

// Large enough to arrive in several chunks.
const table = Float32Array.from({ length: 600_000 }, (_, i) => i);
const file = networkOf({ shape: [1], type: 'int32' }, (net, x) => net.addGatherLayer({}, [table, x])).serialize();
const assertWorks = (model) => assert.deepEqual(model.runSync({ x: [599_999] }).y, floats([1], 599_999));

test('a model loads from every kind of source', async (t) => {
  const onDisk = path.join(temporaryFolder(t), 'a model #1.bin');
  writeFileSync(onDisk, file);
  const origin = await serve(t, {
    '/plain': file,
    '/zipped': (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(file)),
  });
  const sources = [
    file,
    file.buffer,
    Buffer.concat([Buffer.of(0), file]).subarray(1),
    new DataView(file.buffer),
    new Blob([file]),
    new Response(file),
    onDisk,
    pathToFileURL(onDisk),
    pathToFileURL(onDisk).href,
    `${origin}/plain`,
    new URL(`${origin}/zipped`),
  ];
  for (const source of sources) assertWorks(await load(source));
});

test('progress is reported up to the total', async (t) => {
  const url = `${await serve(t, { '/model': file })}/model`;
  const reports = [];
  await load(url, { onProgress: (progress) => reports.push(progress) });
  assert.ok(reports.length > 1);
  assert.deepEqual(reports.at(-1), { name: url, loaded: file.length, total: file.length });
});

test('the download of a file that is too large is stopped', async () => {
  let isCancelled = false;
  const body = new ReadableStream({ cancel: () => void (isCancelled = true) });
  await assert.rejects(load(new Response(body, { headers: { 'content-length': 3e9 } })), failure('limit-exceeded'));
  assert.ok(isCancelled);
});

test('what is no model is refused with its name', async (t) => {
  const origin = await serve(t, {
    '/page': '<!doctype html><title>Not found</title>',
    '/broken': (response) => response.write(file.subarray(0, 100), () => response.destroy()),
  });
  await assert.rejects(load(`${origin}/page`), failure('invalid-model', '/page', '<!doctype html>'));
  await assert.rejects(load(`${origin}/absent?token=secret`), failure('read-failed', '/absent:', '404'));
  await assert.rejects(load(`${origin}/broken`), failure('read-failed', '/broken'));
  await assert.rejects(load('absent.onnx'), failure('read-failed', 'absent.onnx'));
  await assert.rejects(load(temporaryFolder(t)), failure('read-failed', 'weftnn-'));
  await assert.rejects(load(new Uint8Array()), failure('invalid-model', '0 bytes'));
  await assert.rejects(load(file.subarray(0, -1)), failure('invalid-model', 'cut short'));
  await assert.rejects(load(42), failure('invalid-argument', '42'));
  await assert.rejects(load(), failure('invalid-argument', 'undefined'));
});

test('bad options are refused by name', async () => {
  const cases = [
    [{ backend: 'CpuRef' }, "'backend'"],
    [{ backends: 'CpuRef' }, "'backends'"],
    [{ backends: ['Npu'] }, "'Npu'"],
    [{ threads: 0 }, "'threads'"],
    [{ threads: null }, "'threads'"],
    [{ debug: 'yes' }, "'debug'"],
    [{ relaxedSimd: 0 }, "'relaxedSimd'"],
    [{ signal: new AbortController() }, "'signal'"],
    [{ customOperators: { Odd: {} } }, "'Odd'"],
  ];
  for (const [options, part] of cases) await assert.rejects(load(file, options), failure('invalid-argument', part));
});

test('the core may be given, under any content type, and a page in its place is named', async (t) => {
  const wasm = readFileSync(new URL(import.meta.resolve('weftnn/core.wasm')));
  const origin = await serve(t, {
    '/untyped.wasm': wasm,
    '/typed.wasm': (response) => response.writeHead(200, { 'content-type': 'application/wasm' }).end(wasm),
    '/page.wasm': '<html></html>',
  });
  for (const given of [await WebAssembly.compile(wasm), wasm, `${origin}/untyped.wasm`, `${origin}/typed.wasm`]) {
    assertWorks(await load(file, { wasm: given, relaxedSimd: false }));
  }
  await assert.rejects(createRuntime({ wasm: `${origin}/page.wasm` }), failure('read-failed', '/page.wasm'));
});

test('require works, nothing is printed, and the process exits by itself', () => {
  const script = `require('weftnn').load(require('fs').readFileSync(0), { debug: true }).then((m) => m.run({ x: [1] }))`;
  const options = { input: file, cwd: import.meta.dirname, encoding: 'utf8' };
  assert.equal(execFileSync(process.execPath, ['-e', script], options), '');
});

const weights = new Uint8Array(Float32Array.of(10, 20).buffer);
const assertAdds = (model) => assert.deepEqual(model.runSync({ x: [1, 2] }).y, floats([2], 11, 22));

test('external data is found beside a path or a URL, or is given', async (t) => {
  const model = addWithExternalData('./data/w #1.bin');
  const folder = temporaryFolder(t);
  mkdirSync(path.join(folder, 'data'));
  writeFileSync(path.join(folder, 'model.onnx'), model);
  writeFileSync(path.join(folder, 'data/w #1.bin'), weights);
  const origin = await serve(t, { '/m/model.onnx': model, '/m/data/w%20%231.bin': weights, '/alone.onnx': model });

  assertAdds(await load(path.join(folder, 'model.onnx')));
  assertAdds(await load(`${origin}/m/model.onnx`));
  assertAdds(await load(await fetch(`${origin}/m/model.onnx`)));
  assertAdds(await load(model, { externalData: { 'data/w #1.bin': weights } }));
  await assert.rejects(load(model), failure('read-failed', 'w #1.bin', 'externalData'));
  await assert.rejects(load(`${origin}/alone.onnx`), failure('read-failed', '/data/w%20%231.bin', '404'));
});

test('a web page or a Git LFS pointer is not taken for external data', async (t) => {
  const model = addWithExternalData('w.bin');
  const typed = (bytes) => (response) => response.writeHead(200, { 'content-type': 'text/html' }).end(bytes);
  const page = '<!DOCTYPE html>\n<html lang="en"></html>';
  const origin = await serve(t, {
    '/app/model.onnx': model,
    '/app/w.bin': page,
    '/fragment': typed('<h1>Not found</h1>'),
    '/mistyped': typed(weights),
  });
  for (const worker of [false, true]) {
    const loadWith = (source) => load(model, { worker, externalData: { 'w.bin': source } });
    await assert.rejects(
      load(`${origin}/app/model.onnx`, { worker }),
      failure('read-failed', '/app/w.bin', 'web page'),
    );
    for (const source of [
      await fetch(`${origin}/fragment`),
      Buffer.from(`\ufeff\n ${page}`),
      new Blob(['<HT', 'ML>....']),
    ]) {
      await assert.rejects(loadWith(source), failure('read-failed', 'web page', "'w.bin'"));
    }
    const pointer = Buffer.from('version https://git-lfs.github.com/spec/v1\n');
    await assert.rejects(loadWith(pointer), failure('read-failed', 'Git LFS'));
    const good = await loadWith(`${origin}/mistyped`);
    assert.deepEqual((await good.run({ x: [1, 2] })).y, floats([2], 11, 22));
    good.dispose();
  }
});

test("external data may not leave the model's folder", async (t) => {
  const outside = temporaryFolder(t);
  const folder = path.join(outside, 'model');
  const secret = path.join(outside, 'model.secret');
  mkdirSync(folder);
  writeFileSync(secret, weights);
  symlinkSync(secret, path.join(folder, 'link.bin'));
  symlinkSync(outside, path.join(folder, 'up'));
  for (const location of ['../model.secret', secret, pathToFileURL(secret).href, 'link.bin', 'up/model.secret']) {
    writeFileSync(path.join(folder, 'model.onnx'), addWithExternalData(location));
    await assert.rejects(load(path.join(folder, 'model.onnx')), failure('invalid-model', location, 'outside'));
  }
});

test('a model and its data may both be links into one other folder', async (t) => {
  const [blobs, snapshot] = [temporaryFolder(t), temporaryFolder(t)];
  for (const [name, bytes] of Object.entries({ 'model.onnx': addWithExternalData('w.bin'), 'w.bin': weights })) {
    writeFileSync(path.join(blobs, `hash of ${name}`), bytes);
    symlinkSync(path.join(blobs, `hash of ${name}`), path.join(snapshot, name));
  }
  assertAdds(await load(path.join(snapshot, 'model.onnx')));
});

test('`using` disposes of a model, a handle, a network and a runtime', async () => {
  const runtime = await createRuntime();
  const network = await runtime.parse(file);
  const [model, remote] = [await runtime.load(network), await load(file, { worker: true })];
  const { y } = model.runSync({ x: [0] }, { keep: ['y'] });
  for (const [owner, use] of [
    [y, () => y.readSync()],
    [model, () => model.toDot()],
    [remote, () => remote.toDot()],
    [network, () => network.check()],
    [runtime, () => runtime.createNetwork()],
  ]) {
    use();
    owner[Symbol.dispose]();
    assert.throws(use, failure('invalid-state', 'disposed'));
  }
});
