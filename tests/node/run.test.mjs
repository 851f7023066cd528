import assert from 'node:assert/strict';
import { test } from 'node:test';
import vm from 'node:vm';
import { load } from 'weftnn';
import { LONG_LAYERS } from './long-layers.mjs';
import { countingLoop, failure, floats, networkOf, relu, runtime } from './support.mjs';
import { watchWorkers } from './threads-support.mjs';

const identity = (info) => runtime.load(networkOf(info));

test('inputs and outputs are described, and results are plain values', async () => {
  const model = await load(networkOf({ shape: [1, 3] }, relu).serialize(), { threads: 4 });
  assert.deepEqual(model.inputs, [{ name: 'x', type: 'float32', shape: [1, 3], bindingId: 0 }]);
  assert.deepEqual(model.outputs, [{ name: 'y', type: 'float32', shape: [1, 3], bindingId: 0 }]);
  const x = Float32Array.of(-1, 2, -3);
  const first = await model.run({ x });
  const second = model.runSync({ x: { data: [4, -5, 6], shape: [1, 3] } });
  model.dispose();
  assert.deepEqual(first, { y: floats([1, 3], 0, 2, 0) });
  assert.deepEqual(second, { y: floats([1, 3], 4, 0, 6) });
  assert.deepEqual(x, Float32Array.of(-1, 2, -3));
});

test('every data type passes through with its extremes', async () => {
  const samples = {
    float32: Float32Array.of(-0, NaN),
    float64: Float64Array.of(Number.MIN_VALUE, Number.MAX_VALUE),
    float16: Uint16Array.of(0x3c00, 0xfbff),
    int8: Int8Array.of(-128, 127),
    int16: Int16Array.of(-32768, 32767),
    int32: Int32Array.of(-(2 ** 31), 2 ** 31 - 1),
    int64: BigInt64Array.of(-(2n ** 63n), 2n ** 63n - 1n),
    uint8: Uint8Array.of(0, 255),
    uint16: Uint16Array.of(0, 65535),
    uint32: Uint32Array.of(0, 2 ** 32 - 1),
    uint64: BigUint64Array.of(0n, 2n ** 64n - 1n),
    bool: Uint8Array.of(0, 1),
  };
  for (const [type, data] of Object.entries(samples)) {
    const model = await identity({ shape: [2], type });
    assert.deepEqual(model.runSync({ x: data }).y, { data, shape: [2], type });
  }
});

test('other forms of the same values are taken', async () => {
  const forms = [
    ['int64', [1, -2n], BigInt64Array.of(1n, -2n)],
    ['int64', Int32Array.of(1, -2), BigInt64Array.of(1n, -2n)],
    ['bool', [true, 0], Uint8Array.of(1, 0)],
    ['bool', Uint8Array.of(255, 0), Uint8Array.of(1, 0)],
    ['uint8', Uint8ClampedArray.of(1, 2), Uint8Array.of(1, 2)],
    ['uint8', Buffer.from([1, 2]), Uint8Array.of(1, 2)],
    ['float32', Float32Array.of(0, 1, 2).subarray(1), Float32Array.of(1, 2)],
    ['float32', vm.runInNewContext('Float32Array.of(1, 2)'), Float32Array.of(1, 2)],
  ];
  for (const [type, x, expected] of forms) {
    assert.deepEqual((await identity({ shape: [2], type })).runSync({ x }).y.data, expected);
  }
  const flags = await identity({ shape: [9], type: 'bool' });
  for (let place = 0; place < 9; place++) {
    const only = (value) => Uint8Array.from({ length: 10 }, (_, i) => (i === place + 1 ? value : 0));
    assert.deepEqual(flags.runSync({ x: only(128).subarray(1) }).y.data, only(1).slice(1));
  }
});

test('a value that the type would change is refused', async () => {
  const cases = [
    ['int64', [1.5], '1.5'],
    ['int64', [2 ** 60], String(2 ** 60)],
    ['int64', [2n ** 63n], String(2n ** 63n)],
    ['uint64', [-1], '-1'],
    ['uint8', [256], '256'],
    ['bool', [2], '2'],
    ['float32', ['1'], "'1'"],
    ['float32', Float64Array.of(1), 'Float64Array'],
    ['float16', [1], 'Uint16Array'],
  ];
  for (const [type, x, part] of cases) {
    await assert.rejects(
      (await identity({ shape: [1], type })).run({ x }),
      failure('invalid-input', "'x'", type, part),
    );
  }
});

test('an open dimension has its name, and follows from a length where it can', async () => {
  const model = await runtime.load(networkOf({ shape: ['batch', 2] }, relu));
  assert.deepEqual(model.inputs[0].shape, ['batch', 2]);
  for (const rows of [1, 300_000, 0, 2]) {
    const x = new Float32Array(2 * rows).fill(rows);
    assert.deepEqual(model.runSync({ x }).y, { data: x, shape: [rows, 2], type: 'float32' });
  }
  assert.throws(() => model.runSync({ x: [1, 2, 3] }), failure('invalid-input', '[batch, 2]', '3 elements'));

  const twoOpen = await identity({ shape: [-1, 'width'] });
  assert.throws(() => twoOpen.runSync({ x: [1, 2] }), failure('invalid-input', '{ data, shape }'));
  assert.deepEqual(twoOpen.runSync({ x: { data: [1, 2], shape: [2, 1] } }).y.shape, [2, 1]);
});

test('scalars and unknown ranks', async () => {
  assert.deepEqual((await identity({ shape: [] })).runSync({ x: 3 }).y, floats([], 3));
  const model = await identity({ shape: [], hasRank: false });
  assert.equal(model.inputs[0].hasRank, false);
  assert.deepEqual(model.runSync({ x: floats([1, 1, 2], 1, 2) }).y.shape, [1, 1, 2]);
  assert.throws(() => model.runSync({ x: floats(Array(13).fill(1), 1) }), failure('limit-exceeded', '12 axes'));
});

test('a bad input is named, and the model goes on working', async () => {
  const model = await runtime.load(networkOf({ shape: [1, 2] }, relu));
  const cases = [
    [{}, "'x'", 'missing'],
    [{ z: [1, 2] }, "no input 'z'", "'x'"],
    [Float32Array.of(1, 2), "{ 'x': ... }", 'Float32Array'],
    [{ x: null }, "'x'", 'null'],
    [{ x: [1, 2, 3] }, '2 elements', 'holds 3'],
    [{ x: floats([2, 1], 1, 2) }, '[1, 2]', '[2, 1]'],
    [{ x: floats([1, 2], 1) }, '2 elements', 'holds 1'],
    [{ x: floats([-1, -2], 1, 2) }, 'dimension', '-1'],
    [{ x: { data: [1, 2], type: 'int32' } }, 'float32', "'int32'"],
    [{ x: { data: [1, 2], dims: [2, 1] } }, "'dims'", "'shape'"],
  ];
  for (const [inputs, ...parts] of cases) await assert.rejects(model.run(inputs), failure('invalid-input', ...parts));
  await assert.rejects(model.run({ x: [1, 2] }, { output: {} }), failure('invalid-argument', "'output'"));
  assert.deepEqual(model.runSync({ x: [1, -2] }).y, floats([1, 2], 1, 0));
});

test('many failures inside the core leave its stack as it was', async () => {
  const model = await identity({ shape: [1, 2] });
  const x = floats([2, 1], 1, 2);
  for (let i = 0; i < 20_000; i++) assert.throws(() => model.runSync({ x }), { code: 'invalid-input' });
  assert.deepEqual(model.runSync({ x: [1, 2] }).y, floats([1, 2], 1, 2));
});

test("the caller's own arrays are filled", async () => {
  const model = await runtime.load(networkOf({ shape: [2] }, relu));
  const y = new Float32Array(2);
  assert.equal((await model.run({ x: [-1, 2] }, { outputs: { y } })).y.data, y);
  assert.deepEqual(y, Float32Array.of(0, 2));
  const run = (outputs) => () => model.runSync({ x: [1, 2] }, { outputs });
  assert.throws(run({ y: new Float32Array(3) }), failure('invalid-input', "'y'", 'holds 3'));
  assert.throws(run({ y: new Int32Array(2) }), failure('invalid-input', "'y'", 'Int32Array'));
  assert.throws(run({ z: y }), failure('invalid-input', "no output 'z'"));
});

test('any name is a key, and an unnamed one is its binding id', async () => {
  const net = runtime.createNetwork();
  const input = net.addInputLayer(7, { shape: [1] });
  net.addInputLayer(8, { shape: [1] }, 'toString');
  net.addOutputLayer(3, input);
  net.addOutputLayer(4, input, '__proto__');
  const model = await runtime.load(net);
  assert.throws(() => model.runSync({ 7: [1] }), failure('invalid-input', "'toString'", 'missing'));
  assert.deepEqual(Object.entries(model.runSync({ 7: [1], toString: [2] })), [
    ['3', floats([1], 1)],
    ['__proto__', floats([1], 1)],
  ]);
});

test('a short run ends without a turn of the event loop', async () => {
  const model = await identity({ shape: [1] });
  let hasTurned = false;
  setImmediate(() => (hasTurned = true));
  await model.run({ x: [1] });
  assert.equal(hasTurned, false);
});

const ENDLESS = { x: [0], rounds: 2n ** 62n };

test('a long run lets timers fire and can be aborted, and others wait with their own inputs', async () => {
  const model = await runtime.load(countingLoop());
  const controller = new AbortController();
  const endless = model.run(ENDLESS, { signal: controller.signal });
  const x = Float32Array.of(10);
  const waiting = [model.run({ x, rounds: 1 }), model.run({ x: x.fill(20), rounds: 2 })];
  x.fill(30);
  assert.throws(() => model.runSync({ x, rounds: 1 }), failure('invalid-state', 'runSync'));
  await assert.rejects(model.run({ x, rounds: 1 }, { signal: AbortSignal.timeout(1) }), failure('aborted'));

  controller.abort('enough');
  await assert.rejects(endless, { name: 'AbortError', code: 'aborted', cause: 'enough' });
  assert.deepEqual(await Promise.all(waiting), [{ y: floats([1], 11) }, { y: floats([1], 22) }]);
  assert.deepEqual(model.runSync({ x, rounds: 3 }).y, floats([1], 33));
});

for (const [name, { file, inputs }] of Object.entries(LONG_LAYERS)) {
  test(`one long ${name} pauses, on any number of threads`, async (t) => {
    watchWorkers(t, 2);
    for (const threads of [1, 2]) {
      const model = await load(file, { threads });
      const controller = new AbortController();
      const run = model.run(inputs, { signal: controller.signal });
      // More turns than it has layers.
      for (let turn = 0; turn < 6; turn++) await new Promise(setImmediate);
      controller.abort();
      await assert.rejects(run, failure('aborted'));
      model.dispose();
    }
  });
}

test('a slow custom operator is followed by a pause', async () => {
  const implementation = {
    infer: ([x]) => [x],
    compute(inputs) {
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 40);
      return inputs;
    },
  };
  const net = networkOf({ shape: [1] }, (net, x) => relu(net, net.addCustomLayer({ name: 'Slow', implementation }, x)));
  const controller = new AbortController();
  const run = (await runtime.load(net)).run({ x: [1] }, { signal: controller.signal });
  controller.abort();
  await assert.rejects(run, failure('aborted'));
});

test('an index out of range fails that run alone, on both backends', async () => {
  const table = { shape: [3, 8], data: Float32Array.from({ length: 24 }, (_, i) => i) };
  const updates = (...shape) => ({ shape, data: new Float32Array(shape[0] * shape[1]) });
  const layers = [
    (net, x) => net.addGatherLayer({}, [table, x]),
    (net, x) => relu(net, net.addGatherLayer({ axis: 1 }, [net.addTransposeLayer({}, table), x])),
    (net, x) => net.addGatherNdLayer({}, [table, x]),
    (net, x) => net.addGatherNdLayer({ indexing: 'alongAxis' }, [table, x]),
    (net, x) => net.addScatterLayer({}, [table, x, updates(9, 8)]),
    (net, x) => net.addScatterLayer({ indexing: 'alongAxis', operation: 'add' }, [table, x, updates(9, 1)]),
  ];
  const outOfRange = { uint8: [3, 255], int32: [3, -4, 2 ** 30, -(2 ** 31)], int64: [3, -4, 2n ** 32n, -(2n ** 63n)] };
  for (const backends of [['CpuAcc', 'CpuRef'], ['CpuRef']]) {
    for (const [type, indices] of Object.entries(outOfRange)) {
      for (const layer of layers) {
        const model = await runtime.load(networkOf({ shape: [9, 1], type }, layer), { backends });
        const good = Array(9).fill(2);
        const expected = model.runSync({ x: good });
        for (const [i, index] of indices.entries()) {
          const x = good.with(i % 2 ? 8 : 1, index);
          assert.throws(() => model.runSync({ x }), failure('invalid-input', `index ${index} is out of range`));
        }
        assert.deepEqual(model.runSync({ x: good }), expected);
      }
    }
  }
});

test('dispose ends unfinished runs, refuses later ones, and may be repeated', async () => {
  for (const model of [await load(countingLoop().serialize()), await runtime.load(countingLoop())]) {
    const runs = [model.run(ENDLESS), model.run(ENDLESS)];
    model.dispose();
    model.dispose();
    await Promise.all(
      [...runs, model.run(ENDLESS)].map((run) => assert.rejects(run, failure('invalid-state', 'disposed'))),
    );
    assert.throws(() => model.runSync(ENDLESS), failure('invalid-state', 'disposed'));
  }
});
