// ONNX and .weft files are read as they arrive, and each weight goes straight to its own memory.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { watchWasm } from '../memory/gauges.mjs';
import { externalFloats, fieldStart, floatPort, floatTensor, message, modelOf } from './onnx-writer.mjs';
import { failure, runtime, serve, temporaryFolder } from './support.mjs';

const WIDTH = 100;
const row = (start) => Float32Array.from({ length: WIDTH }, (_, i) => start + i);
const bytesOf = (...arrays) => Buffer.concat(arrays.map(({ buffer }) => Buffer.from(buffer)));
const node = (type, inputs, output, ...more) =>
  message(...inputs.map((name) => [1, name]), [2, output], [4, type], ...more.map((each) => [5, each]));

const [RAW, FLOATS] = [9, 4];

/** A Response of unknown length, whose chunks have this size. */
function inChunks(bytes, size) {
  let start = 0;
  const pull = (stream) =>
    start < bytes.length ? stream.enqueue(bytes.subarray(start, (start += size))) : stream.close();
  return new Response(new ReadableStream({ pull }));
}

/** y = x + the sum of these tensors, which the fields must give. */
function sumOf(names, ...fields) {
  const ports = [11, 12].map((field, i) => [field, floatPort('xy'[i], [WIDTH])]);
  return modelOf(message(...fields, [1, node('Sum', ['x', ...names], 'y')], ...ports));
}

async function assertAdds(source, starts, options) {
  const model = await runtime.load(source, options);
  const total = starts.reduce((a, b) => a + b);
  const expected = row(0).map((i) => total + i * starts.length);
  assert.deepEqual(model.runSync({ x: new Float32Array(WIDTH) }).y.data, expected);
  model.dispose();
}

/** Weights in every place where a file can hold them. */
function everywhere() {
  const tensor = (name, ...fields) => floatTensor(name, [WIDTH], ...fields);
  const branch = (name, start) => {
    const graph = message([5, tensor(name, [RAW, bytesOf(row(start))])], [12, floatPort(name, [WIDTH])]);
    return message([1, name], [6, graph], [20, 5]);
  };
  const halves = [row(4000).slice(0, 70), row(4000).slice(70)].map((half) => [FLOATS, bytesOf(half)]);
  const yes = message([2, 9], [8, 'yes'], [RAW, [1]]);
  return sumOf(
    ['raw', 'floats', 'halves', 'constant', 'chosen'],
    [5, tensor('raw', [RAW, bytesOf(row(9))], [RAW, bytesOf(row(1000))])],
    [5, tensor('floats', [FLOATS, bytesOf(row(2000))])],
    [5, tensor('halves', ...halves)],
    [5, yes],
    [1, node('Constant', [], 'constant', message([1, 'value'], [5, tensor('', [RAW, bytesOf(row(8000))])], [20, 4]))],
    [1, node('If', ['yes'], 'chosen', branch('then_branch', 16000), branch('else_branch', 9))],
  );
}

const onnx = everywhere();
const weft = (await runtime.parse(onnx)).serialize();

for (const [format, file] of Object.entries({ ONNX: onnx, '.weft': weft })) {
  test(`a model in ${format} is the same in chunks of any size`, async () => {
    for (const size of [1, 5, 11, 401, file.length]) {
      await assertAdds(inChunks(file, size), [1000, 2000, 4000, 8000, 16000]);
    }
  });

  test(`a model in ${format} that is cut short anywhere is refused, whether or not its size is told`, async () => {
    // The last 20 bytes of the ONNX model are an opset that it doesn't use.
    for (let length = 0; length < file.length - 20; length += length < 40 ? 1 : 23) {
      const cut = file.subarray(0, length);
      for (const source of [cut, inChunks(cut, 999)])
        await assert.rejects(runtime.parse(source), failure('invalid-model'));
    }
  });
}

const external = (name, offset, location = 'w') => [5, externalFloats(name, [WIDTH], { location, offset })];

test('external tensors may lie in any order, overlap, repeat and leave gaps', async () => {
  const offsets = { a: 2000, b: 0, c: 200, d: 200, e: 1200, f: 2400 };
  const fields = Object.entries(offsets).map(([name, offset]) => external(name, offset));
  const file = sumOf([...Object.keys(offsets), 'g'], ...fields, external('g', 0, 'v'), external('unused', 1e12));
  const w = bytesOf(Float32Array.from({ length: 800 }, (_, i) => i));
  for (const size of [1, 7, 400, w.length]) {
    const externalData = { w: inChunks(w, size), v: row(5000) };
    await assertAdds(file, [...Object.values(offsets).map((offset) => offset / 4), 5000], { externalData });
  }
  for (const cut of [w.subarray(0, 2799), inChunks(w.subarray(0, 2799), 500)]) {
    const loading = runtime.load(file, { externalData: { w: cut, v: row(0) } });
    await assert.rejects(
      loading,
      failure('invalid-model', "has 2799 bytes, but the tensor 'f' needs 400 from 2400 on"),
    );
  }
});

test('external data may lie past 4 GB in its file', async () => {
  const chunks = [...Array(2 ** 14).fill(new Uint8Array(2 ** 18)), bytesOf(row(7))];
  const w = new Response(ReadableStream.from(chunks));
  await assertAdds(sumOf(['a'], external('a', 2 ** 32)), [7], { externalData: { w } });
});

/** The wasm memory of a new runtime after this. */
async function peakOf(t, work) {
  const gauges = watchWasm();
  t.after(gauges.stop);
  const own = await createRuntime({ threads: 1 });
  await work(own);
  const { wasmBytes } = await gauges.read();
  own.dispose();
  return wasmBytes;
}

test('a file that only claims to hold large tensors takes no memory for them', async (t) => {
  const claim = sumOf(['a'], [5, externalFloats('a', [2 ** 28], { location: 'w' })]);
  const nested = Uint8Array.from([8, 8, ...[7, 5, RAW].flatMap((field, i) => fieldStart(field, 2 ** 30 - 10 * i))]);
  const peak = await peakOf(t, async (own) => {
    await assert.rejects(own.parse(claim, { externalData: { w: row(0) } }), failure('invalid-model', 'has 400 bytes'));
    await assert.rejects(own.parse(nested), failure('invalid-model', 'cut short'));
  });
  assert.ok(peak < 8e6, `${peak} bytes`);
});

/** Looks a row up in each of 24 tables of 1 MB, which are in the file or beside it. No kernel needs a copy of them. */
function lookUps(isExternal) {
  const [count, rows] = [24, 2621];
  const tables = Array.from({ length: count }, (_, i) => bytesOf(new Float32Array(rows * WIDTH).fill(i)));
  const field = (number, ...parts) => {
    const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
    return Buffer.concat([Buffer.from(fieldStart(number, content.length)), content]);
  };
  const graph = tables.flatMap((bytes, i) => [
    message([1, node('Gather', [`w${i}`, 'index'], `row${i}`)]),
    isExternal
      ? field(5, externalFloats(`w${i}`, [rows, WIDTH], { location: 'w', offset: i * bytes.length }))
      : field(5, floatTensor(`w${i}`, [rows, WIDTH]), field(RAW, bytes)),
  ]);
  const names = tables.map((_, i) => `row${i}`);
  const rest = message(
    [1, node('Cast', ['x'], 'index', message([1, 'to'], [3, 7], [20, 2]))],
    [1, node('Sum', names, 'y')],
    [11, floatPort('x', [])],
    [12, floatPort('y', [WIDTH])],
  );
  const file = Buffer.concat([Buffer.from(message([1, 8], [8, message([2, 17])])), field(7, ...graph, rest)]);
  const weights = Buffer.concat(tables);
  async function check(model) {
    assert.deepEqual(
      (await model.run({ x: rows - 1 })).y.data,
      new Float32Array(WIDTH).fill((count * (count - 1)) / 2),
    );
    const { heapBytes } = (await model.profile({ x: 0 })).memory;
    model.dispose();
    assert.ok(heapBytes < 1.25 * weights.length + 4e6, `${heapBytes} bytes`);
  }
  return { file, weights, check };
}

test('weights are held once, from every kind of source and in a worker', async (t) => {
  const [inside, beside] = [lookUps(false), lookUps(true)];
  const saved = (await runtime.parse(inside.file)).serialize();
  const onDisk = path.join(temporaryFolder(t), 'model.onnx');
  writeFileSync(onDisk, inside.file);
  const origin = await serve(t, { '/inside': inside.file, '/beside': beside.file, '/w': beside.weights });
  for (const [source, options] of [
    [onDisk],
    [inside.file],
    [new Blob([saved])],
    [inChunks(inside.file, 65536)],
    [`${origin}/beside`],
    [await fetch(`${origin}/inside`), { worker: true }],
    [beside.file, { worker: true, externalData: { w: beside.weights } }],
  ]) {
    await inside.check(await load(source, { threads: 1, ...options }));
  }
});
