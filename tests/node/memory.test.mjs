import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { watchWasm } from '../memory/gauges.mjs';
import { measureLoad, writeFloatModel, writeFourBitModel } from '../memory/large-models.mjs';
import { measureLongRun } from '../memory/long-runs.mjs';
import { unknownOperator } from './onnx-writer.mjs';
import { collectGarbage, failure, floats, networkOf, relu, runtime, temporaryFolder } from './support.mjs';
import { convolutions, image, watchWorkers } from './threads-support.mjs';

const MB = 2 ** 20;
const file = networkOf({ shape: ['n'] }, relu).serialize();

function watch(t) {
  const gauges = watchWasm();
  t.after(gauges.stop);
  return gauges.read;
}

for (const [kind, threads, rounds] of [
  ['runs', 2, 2000],
  ['random shapes', 2, 600],
  ['loads into one runtime', 2, 20],
  ['loads', 1, 10],
]) {
  test(`memory is flat over ${kind}`, async (t) => {
    watchWorkers(t, 2);
    const [early, late] = await measureLongRun(kind, { threads }, [rounds, 2 * rounds]);
    assert.ok(early.compiled > 0);
    // Rare shapes may still be new.
    const growth = kind === 'random shapes' ? 1.25 : 1;
    for (const key of ['wasmBytes', 'tableSlots', 'modules'])
      assert.ok(late[key] <= growth * early[key], `${key} went from ${early[key]} to ${late[key]}`);
    assert.ok(late.heapBytes < early.heapBytes + MB);
  });
}

test('memory is flat over many failures and debug events', async (t) => {
  const read = watch(t);
  const model = await load(file, { debug: true });
  model.registerDebugCallback(() => undefined);
  const work = async (rounds) => {
    for (let i = 0; i < rounds; i++) {
      model.runSync({ x: new Float32Array(1 + ((i * 7919) % 1000)) });
      assert.throws(() => model.runSync({ x: floats([1, 1], 0) }));
    }
    return (await read()).wasmBytes;
  };
  assert.equal(await work(1000), await work(15_000));
  model.dispose();
});

test('attention needs no new kernel for a batch that lies inside the sequence', async (t) => {
  const read = watch(t);
  const order = [1, 2, 0, 3];
  const layout = { queryPermutation: order, keyPermutation: order, valuePermutation: order };
  const net = networkOf({ shape: [5, 'batch', 2, 8] }, (net, x) => net.addAttentionLayer(layout, [x, x, x]));
  const model = await runtime.load(net);
  const compiledAfter = async (batches) => {
    for (const batch of batches) model.runSync({ x: new Float32Array(80 * batch) });
    return (await read()).compiled;
  };
  assert.equal(await compiledAfter([1, 2]), await compiledAfter([3, 4, 5, 17]));
});

test('memory follows the weights and the layers, and one thread leaves it unshared', async (t) => {
  for (const [blocks, width] of [
    [1, 8],
    [10, 128],
    [10, 404],
    [100, 128],
  ]) {
    const { weightBytes, wasmBytes } = await measureLoad(writeFloatModel(temporaryFolder(t), { blocks, width }));
    assert.ok(wasmBytes < 3 * weightBytes + 4 * MB, `${wasmBytes} bytes for weights of ${weightBytes}`);
  }
  const instantiate = t.mock.method(WebAssembly, 'instantiate');
  await load(file, { threads: 1 });
  const { exports } = await instantiate.mock.calls[0].result;
  assert.ok(Object.values(exports).some((each) => each.buffer instanceof ArrayBuffer));
});

test('a packed weight takes the place of one that was packed before it', async (t) => {
  for (const [write, size] of [
    [writeFourBitModel, { layers: 40, width: 1024 }],
    [writeFloatModel, { blocks: 12, width: 514 }],
    [writeFloatModel, { blocks: 12, width: 514, isOneFile: true }],
  ]) {
    const { weightBytes, wasmBytes } = await measureLoad(write(temporaryFolder(t), size));
    assert.ok(wasmBytes < 1.25 * weightBytes + 6 * MB, `${wasmBytes} bytes for weights of ${weightBytes}`);
  }
});

test('stages take turns in one arena', async (t) => {
  const read = watch(t);
  const net = networkOf({ shape: [1] }, (net, x) => {
    for (let stage = 0; stage < 8; stage++) {
      const large = net.addBroadcastLayer({ shape: [(1 + stage / 8) * MB] }, x);
      const most = net.addReduceLayer({ operation: 'max', keepDims: true }, large);
      x = net.addElementwiseBinaryLayer({}, [net.addGatherNdLayer({}, [most, net.addNonZeroLayer({}, most)]), x]);
    }
    return x;
  });
  const model = await load(net.serialize(), { threads: 1 });
  for (const x of [1, 2]) assert.deepEqual(model.runSync({ x: [x] }).y, floats([1], 256 * x));
  assert.ok((await read()).wasmBytes < 24 * MB);
  model.dispose();
});

test('weights that both branches of an If use are kept once', async (t) => {
  const weights = { shape: [1024, 1024], data: Float32Array.from({ length: MB }, (_, i) => i % 1021) };
  const bytesFor = async (otherWeights) => {
    const read = watch(t);
    const own = await createRuntime({ threads: 1 });
    const branch = (matrix) => {
      const net = own.createNetwork();
      net.addOutputLayer(0, net.addMatMulLayer({}, [net.addInputLayer(0, { shape: [1, 1024] }), matrix]));
      return net;
    };
    const net = own.createNetwork();
    const inputs = [
      net.addInputLayer(0, { shape: [], type: 'bool' }, 'c'),
      net.addInputLayer(1, { shape: [1, 1024] }, 'x'),
    ];
    net.addOutputLayer(
      0,
      net.addIfLayer({ thenBranch: branch(weights), elseBranch: branch(otherWeights) }, inputs),
      'y',
    );
    const models = [];
    while (models.length < 4) models.push(await own.load(net));
    const x = new Float32Array(1024).fill(1, 1023);
    assert.deepEqual(models[0].runSync({ c: false, x }).y.data, otherWeights.data.slice(-1024));
    const { wasmBytes } = await read();
    own.dispose();
    return wasmBytes;
  };
  const withOneChange = await bytesFor({ ...weights, data: weights.data.with(-1, 7) });
  assert.ok((await bytesFor(weights)) < withOneChange - 8 * MB);
});

test('results and debug tensors outlast growth of the memory, and inputs are left as they were', async () => {
  const model = await load(file, { debug: true, threads: 1 });
  const x = Float32Array.of(-1, 2);
  const events = await model.recordTensors({ x });
  const { y } = await model.run({ x });
  await model.run({ x: new Float32Array(4 * MB) });
  assert.deepEqual([x, y, events.at(-1).tensor], [Float32Array.of(-1, 2), floats([2], 0, 2), floats([2], 0, 2)]);
});

test('unreachable networks and models are freed', async (t) => {
  const read = watch(t);
  const own = await createRuntime();
  const weights = new Float32Array(MB);
  for (let i = 0; i < 24; i++) {
    const net = own.createNetwork();
    net.addOutputLayer(0, weights);
    await own.load(net);
    await collectGarbage();
  }
  const { wasmBytes } = await read();
  assert.ok(wasmBytes > 0 && wasmBytes < 8 * weights.byteLength);
  own.dispose();
});

test('so are those that their own callback or custom operator refers to', async () => {
  const own = await createRuntime({ threads: 1 });
  const loadAndDrop = async () => {
    const Scale = { infer: (inputs) => inputs, compute: (inputs) => net && model && inputs };
    const net = await own.parse(unknownOperator(), { customOperators: { Scale } });
    net.addCustomLayer({ name: 'Scale', implementation: Scale }, net.layers[0]);
    const model = await own.load(net, { debug: true });
    model.registerDebugCallback(() => model.inputs);
    return [net, model].map((each) => new WeakRef(each));
  };
  const references = await loadAndDrop();
  await collectGarbage();
  assert.deepEqual(
    references.map((each) => each.deref()),
    [undefined, undefined],
  );
  own.dispose();
});

test('a callback or custom operator lasts as long as anything that has a copy of it', async () => {
  const operator = () => ({ infer: (inputs) => inputs, compute: ([x]) => [x.data.map((value) => 2 * value)] });
  const custom = () =>
    networkOf({ shape: [2] }, (net, x) => net.addCustomLayer({ name: 'Scale', implementation: operator() }, x));
  const nested = () =>
    networkOf({ shape: [2] }, (net, x) =>
      net.addIfLayer({ thenBranch: custom(), elseBranch: custom() }, [{ data: [1], type: 'bool' }, x]),
    );
  const customOperators = () => ({ customOperators: { Scale: operator() } });
  const networks = [
    custom(),
    nested(),
    nested().layers.find(({ type }) => type === 'If').descriptor.thenBranch,
    await runtime.parse(unknownOperator(), customOperators()),
  ];
  await collectGarbage();
  const models = [await load(unknownOperator(), { ...customOperators(), debug: true })];
  for (const net of networks) {
    models.push(await runtime.load(net, { debug: true }));
    net.dispose();
  }
  const called = new Set();
  for (const [i, model] of models.entries()) model.registerDebugCallback(() => called.add(i));
  await collectGarbage();
  for (const model of models) assert.deepEqual(model.runSync({ x: [1, 2] }).y, floats([2], 2, 4));
  assert.equal(called.size, models.length);
});

test('a profile of many runs takes no more memory than one of a few', async () => {
  const model = await load(file, { threads: 1 });
  const heapAfter = async (runs) => (await model.profile({ x: [1] }, { runs })).memory.heapBytes;
  assert.equal(await heapAfter(2), await heapAfter(50_000));
  model.dispose();
});

test('a model gives its memory back when it is disposed, or unreachable', async (t) => {
  const read = watch(t);
  const model = await load(file);
  const { y } = model.runSync({ x: [1] });
  assert.ok((await read()).wasmBytes > 0);
  model.dispose();
  await (async () => void (await load(file)).runSync({ x: [1] }))();
  assert.equal((await read()).wasmBytes, 0);
  assert.deepEqual([y, model.inputs.length], [floats([1], 1), 1]);
});

/** A runtime with this many bytes set aside for downloads that never come. They are never touched, so it is quick. */
async function crowdedRuntime(t, bytes, threads) {
  const own = await createRuntime({ threads });
  const controller = new AbortController();
  t.after(() => controller.abort());
  for (let part = 0; part < 4; part++) {
    const stalled = new Response(new ReadableStream(), { headers: { 'content-length': bytes / 4 } });
    own.parse(stalled, { signal: controller.signal }).catch(() => undefined);
  }
  await new Promise(setImmediate);
  return own;
}

test('addresses above 2 GB work, on threads, in callbacks and for files', async (t) => {
  watchWorkers(t, 2);
  const expected = await (await runtime.load(convolutions(), { debug: true })).recordTensors(image(40));
  const read = watch(t);
  const own = await crowdedRuntime(t, 2100 * MB, 2);
  assert.ok((await read()).wasmBytes > 2 ** 31);
  // These use up the small gaps that are left below.
  const models = [];
  while (models.length < 30) models.push(await own.load(convolutions(), { debug: true }));
  const net = await own.parse(convolutions());
  assert.deepEqual(net.serialize(), convolutions());
  const model = await own.load(net, { debug: true });
  assert.equal(model.threads, 2);
  const tensorsOf = (events) => events.map(({ tensor }) => tensor);
  assert.deepEqual(tensorsOf(await model.recordTensors(image(40))), tensorsOf(expected));
  assert.deepEqual((await model.run(image(40))).y, expected.at(-1).tensor);
  assert.equal(model.toJSON().layers.length, models[0].toJSON().layers.length);

  const custom = own.createNetwork();
  const implementation = { infer: ([x]) => [x], compute: ([x]) => [x.data.reverse()] };
  custom.addOutputLayer(0, custom.addCustomLayer({ name: 'Reverse', implementation }, Int32Array.of(1, 2)), 'y');
  assert.deepEqual((await own.load(custom)).runSync({}).y.data, Int32Array.of(2, 1));
});

test('running out of memory says how much was needed, and a smaller run then works', async (t) => {
  const own = await crowdedRuntime(t, 4000 * MB, 1);
  const spread = networkOf({ shape: [1] }, (net, x) => {
    const size = net.addInputLayer(1, { shape: [1], type: 'int64' }, 'size');
    return net.addReduceLayer({}, net.addBroadcastLayer({}, [x, size]));
  }).serialize();
  // CpuRef works on a copy in doubles, for which the arena of the run that failed would leave no room.
  for (const [backend, size, bytes] of [
    ['CpuAcc', 100 * MB, /4194\d{5} more bytes/],
    ['CpuRef', 18 * MB, /150994944 more bytes/],
  ]) {
    const model = await own.load(spread, { backends: [backend] });
    await assert.rejects(model.run({ x: [1], size: [size] }), { code: 'out-of-memory', message: bytes });
    assert.deepEqual((await model.run({ x: [1], size: [4 * MB] })).y, floats([], 4 * MB));
    model.dispose();
  }
});

test('a result for which JavaScript has no room is out of memory too', async (t) => {
  const model = await runtime.load(file);
  const slice = t.mock.method(Object.getPrototypeOf(Uint8Array.prototype), 'slice');
  model.runSync({ x: [1, 2] });
  slice.mock.mockImplementationOnce(() => new ArrayBuffer(2 ** 53));
  assert.throws(() => model.runSync({ x: [1, 2] }), failure('out-of-memory', '8 more bytes'));
});
