import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import ort, { InferenceSession, Tensor, env } from 'weftnn/ort';
import { requireFrom } from '../../wasm/toolchain/packages.mjs';
import { addWithExternalData, unknownOperator } from '../node/onnx-writer.mjs';
import { failure, networkOf, relu, temporaryFolder } from '../node/support.mjs';

const common = requireFrom('tests/ort/apps', 'onnxruntime-common');

/** y = relu(x), z = x * k. */
const bytes = networkOf({ shape: ['batch', -1] }, (net, x) => {
  const k = net.addInputLayer(1, { shape: [] }, 'k');
  net.addOutputLayer(1, net.addElementwiseBinaryLayer({ operation: 'mul' }, [x, k]), 'z');
  return relu(net, x);
}).serialize();
const session = await InferenceSession.create(bytes);
const feeds = { x: new Tensor('float32', [-1, 2], [1, 2]), k: new Tensor('float32', [3]) };
const values = (results) => Object.fromEntries(Object.entries(results).map(([name, { data }]) => [name, [...data]]));
const EXPECTED = { y: [0, 2], z: [-3, 6] };

test('create takes a path, bytes, a buffer or a part of one', async (t) => {
  const file = path.join(temporaryFolder(t), 'model');
  writeFileSync(file, bytes);
  const padded = Uint8Array.of(9, 9, 9, ...bytes, 9).buffer;
  const fixed = { freeDimensionOverrides: { batch: 1 } };
  for (const args of [
    [file, fixed],
    [new Uint8Array(padded, 3, bytes.length), fixed],
    [bytes.slice().buffer, fixed],
    [padded, 3, bytes.length, fixed],
    [padded.slice(0, -1), 3, undefined, fixed],
    [padded.slice(0, -1), 3, fixed],
  ]) {
    const made = await ort.InferenceSession.create(...args);
    assert.deepEqual(values(await made.run(feeds)), EXPECTED);
    assert.deepEqual(made.inputMetadata[0].shape, [1, '']);
  }
  await assert.rejects(InferenceSession.create(padded, 5, bytes.length), failure('invalid-argument', 'not within'));
});

test('a session tells its names and metadata, and gives tensors', async () => {
  assert.deepEqual(
    [session.inputNames, session.outputNames],
    [
      ['x', 'k'],
      ['z', 'y'],
    ],
  );
  assert.deepEqual(session.inputMetadata[0], { name: 'x', isTensor: true, type: 'float32', shape: ['batch', ''] });
  assert.deepEqual(session.outputMetadata[1], { name: 'y', isTensor: true, type: 'float32', shape: ['', ''] });
  const { y } = await new Proxy(session, {}).run({ ...feeds, x: new common.Tensor('float32', [1, -1], [2, 1]) });
  assert.ok(y instanceof Tensor);
  assert.deepEqual(
    [y.type, y.dims, y.size, y.location, await y.getData()],
    ['float32', [2, 1], 2, 'cpu', Float32Array.of(1, 0)],
  );
});

test('run takes fetches and options', async () => {
  assert.deepEqual(values(await session.run(feeds, { tag: 'a', logSeverityLevel: 2 })), EXPECTED);
  assert.deepEqual(values(await session.run(feeds, ['z'], {})), { z: EXPECTED.z });
  assert.deepEqual(values(await session.run(feeds, { y: null })), { y: EXPECTED.y });
  const own = new Tensor(new Float32Array(2), [1, 2]);
  const results = await session.run(feeds, { y: null, z: own });
  assert.equal(results.z, own);
  assert.deepEqual(values(results), EXPECTED);

  for (const [args, ...expected] of [
    [[feeds, []], 'invalid-input', 'empty'],
    [[feeds, ['w']], 'invalid-input', "no output 'w'"],
    [[feeds, { w: own }], 'invalid-input', "no output 'w'"],
    [[feeds, { z: own.reshape([2]) }], 'invalid-input', 'float32 [1, 2]'],
    [[{ x: feeds.x }], 'invalid-input', "'k'", 'missing'],
    [[{ ...feeds, k: [3] }], 'invalid-input', 'must be a Tensor'],
    [[{ ...feeds, k: new Tensor('int32', [3]) }], 'invalid-input', 'float32'],
    [[feeds.x], 'invalid-input', 'by input name'],
    [[feeds, { terminate: true }], 'aborted'],
    [[feeds, ['y'], { activeLoraAdapters: [{}] }], 'unsupported', 'LoRA'],
  ]) {
    await assert.rejects(session.run(...args), failure(...expected));
  }
});

test('an overridden dimension is held to, and a released session stops', async () => {
  const fixed = await InferenceSession.create(bytes, { freeDimensionOverrides: { batch: 2, other: 1 } });
  assert.deepEqual(fixed.inputMetadata[0].shape, [2, '']);
  await assert.rejects(fixed.run(feeds), failure('invalid-input', "makes 'batch' 2"));
  await fixed.release();
  await assert.rejects(fixed.run({ ...feeds, x: feeds.x.reshape([2, 1]) }), failure('invalid-state'));
});

test('a session is freed through its handler, as transformers.js 2 and 3 do', async () => {
  const made = await InferenceSession.create(bytes);
  await made.handler.dispose();
  await assert.rejects(made.run(feeds), failure('invalid-state', 'disposed'));
  await made.release();
});

test('options pass only if they leave the results alone', async () => {
  for (const options of [
    { executionProviders: [] },
    { executionProviders: ['webgpu', { name: 'wasm' }], graphOptimizationLevel: 'all', preferredOutputLocation: 'cpu' },
    // Node has no GPU.
    { executionProviders: ['webgpu'], preferredOutputLocation: 'gpu-buffer', enableGraphCapture: true },
    { executionProviders: ['cpu'], extra: { session: { disable_prepacking: '1' } } },
  ]) {
    assert.deepEqual(values(await (await InferenceSession.create(bytes, options)).run(feeds)), EXPECTED);
  }
  for (const [options, ...expected] of [
    [{ executionProviders: ['webgl', { name: 'webnn' }] }, 'unsupported', 'webgl or webnn', "or 'wasm'"],
    [{ preferredOutputLocation: { y: 'gpu-buffer' } }, 'unsupported', 'gpu-buffer'],
    [{ executionProviders: ['webgpu'], preferredOutputLocation: 'ml-tensor' }, 'unsupported', 'ml-tensor'],
    [{ optimizedModelFilePath: 'a' }, 'unsupported', 'optimizedModelFilePath'],
    [{ extra: { session: { set_denormal_as_zero: '1' } } }, 'unsupported', 'extra.session.set_denormal_as_zero'],
    [{ freeDimensionOverrides: { batch: -1 } }, 'invalid-argument', 'batch'],
    [{ externalData: { a: bytes } }, 'invalid-argument', 'externalData'],
  ]) {
    await assert.rejects(InferenceSession.create(bytes, options), failure(...expected));
  }
});

test('external data comes as bytes, a Blob or a path', async (t) => {
  const weights = new Uint8Array(Float32Array.of(10, 20).buffer);
  const file = path.join(temporaryFolder(t), 'w.bin');
  writeFileSync(file, weights);
  const described = [weights, weights.buffer, new Blob([weights]), file].map((data) => [
    'w.bin',
    { path: './w.bin', data },
  ]);
  for (const [location, given] of [...described, [file, file]]) {
    const adder = await InferenceSession.create(addWithExternalData(location), { externalData: [given] });
    assert.deepEqual(values(await adder.run({ x: new Tensor('float32', [1, 2]) })), { y: [11, 22] });
  }
});

test("env's settings reach the runtime", async (t) => {
  t.after(() => Object.assign(env, { wasm: {}, weftnn: {} }));
  const Scale = { infer: (inputs) => inputs, compute: ([x], { factor }) => [x.data.map((value) => value * factor)] };
  env.weftnn = { customOperators: { Scale } };
  const scaler = await InferenceSession.create(unknownOperator());
  assert.deepEqual(values(await scaler.run({ x: new Tensor('float32', [1, 2]) })), { y: [3, 6] });
  // Only a worker can't be given functions.
  env.wasm = { proxy: true, numThreads: 0, wasmPaths: '/nowhere/' };
  await assert.rejects(InferenceSession.create(bytes), failure('invalid-argument', 'customOperators'));
  env.weftnn = {};
  assert.deepEqual(values(await (await InferenceSession.create(bytes)).run(feeds)), EXPECTED);
  env.wasm = { numThreads: 1.5 };
  await assert.rejects(InferenceSession.create(bytes), failure('invalid-argument', 'threads'));
});

test("a Tensor is made, or refused, as onnxruntime-common's is", () => {
  const describe = (Class, args) => {
    try {
      const { type, data, dims, size, location } = new Class(...args);
      return { type, data, dims, size, location };
    } catch {
      return 'refused';
    }
  };
  const arrays = [
    Float32Array,
    Float64Array,
    Int8Array,
    Uint8Array,
    Uint8ClampedArray,
    Uint16Array,
    Int32Array,
    BigInt64Array,
  ];
  const data = [...arrays.map((Elements) => new Elements(2)), [1, 2], [1n, 2n], [true, false], ['a', 'b'], [], 5];
  for (const type of [
    [],
    ...['float32', 'int64', 'uint8', 'bool', 'float16', 'string', 'uint4', 'float'].map((each) => [each]),
  ]) {
    for (const [i, each] of data.entries()) {
      for (const dims of [[], [[2, 1]], [[3]], [[]], [[-1, -2]], [[0]], [2]]) {
        const args = [...type, each, ...dims];
        assert.deepEqual(describe(Tensor, args), describe(common.Tensor, args), `${type}, data ${i}, [${dims}]`);
      }
    }
  }
  const tensor = Tensor.fromPinnedBuffer('int32', Int32Array.of(1, 2));
  assert.equal(tensor.reshape([1, 2]).data, tensor.data);
  assert.throws(() => tensor.gpuBuffer, failure('invalid-state', 'not on the GPU'));
  assert.throws(() => Tensor.fromImage('a.png'), failure('unsupported', 'weftnn/image'));
  tensor.dispose();
  assert.throws(() => tensor.data, failure('invalid-state', 'disposed'));
});

test("the types stand in for onnxruntime-common's", () => {
  const tsc = fileURLToPath(import.meta.resolve('typescript/bin/tsc'));
  const { stdout, status } = spawnSync(process.execPath, [tsc, '-p', path.join(import.meta.dirname, 'types')], {
    encoding: 'utf8',
  });
  assert.deepEqual({ stdout, status }, { stdout: '', status: 0 });
});
