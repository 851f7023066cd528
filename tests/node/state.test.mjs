// State and handles are held to passing the same tensors by hand.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import v8 from 'node:v8';
import { createRuntime, load } from 'weftnn';
import { PRESENTS, converse, mapValues } from './conversation.mjs';
import { CACHES, FORMS, STATE, decoder, dice, emptyState, nextState, tokensAfter } from './decoders.mjs';
import { failure, floats, networkOf, relu, runtime } from './support.mjs';
import { watchWorkers } from './threads-support.mjs';

for (const [seed, form] of Object.keys(FORMS).entries()) {
  for (const [where, options, steps] of [
    ['CpuAcc', { threads: 1 }, 250],
    ['CpuRef', { backends: ['CpuRef'] }, 60],
    ['two threads in a worker', { threads: 2, worker: true }, 80],
  ]) {
    test(`state follows a run by hand, with ${form} on ${where}`, async () => {
      const file = decoder(form);
      const model = await load(file, { ...options, state: 'auto' });
      assert.deepEqual(model.state, STATE);
      await converse(model, await runtime.load(file, { backends: options.backends, threads: 1 }), dice(seed), steps);
      model.dispose();
    });
  }
}

test('a long cache gives the same bits on two threads', async (t) => {
  watchWorkers(t, 2);
  const file = decoder('Concat');
  const models = await Promise.all([1, 2].map((threads) => load(file, { threads, state: 'auto' })));
  assert.equal(models[1].threads, 2);
  const roll = dice(1);
  for (const count of [3000, 1, 1, 1]) {
    const inputs = tokensAfter(emptyState(1), roll, count);
    assert.deepEqual(models[1].runSync(inputs), models[0].runSync(inputs));
  }
  for (const model of models) model.dispose();
});

test('handles go from model to model of a runtime, whatever their layout', async () => {
  const roll = dice(5);
  const models = await Promise.all(Object.keys(FORMS).map((form) => runtime.load(decoder(form))));
  const points = [{ handles: emptyState(2), values: emptyState(2) }];
  for (let step = 0; step < 150; step++) {
    const { handles, values } = points[roll(3) ? points.length - 1 : roll(points.length)];
    const model = models[roll(models.length)];
    const tokens = tokensAfter(values, roll);
    const keep = PRESENTS.filter(() => roll(6) > 0);
    const results = model.runSync({ ...tokens, ...handles }, { keep });
    const expected = model.runSync({ ...tokens, ...values });
    assert.deepEqual(results.y, expected.y);
    points.push({ handles: nextState(results), values: nextState(expected) });
  }
  for (const model of models) model.dispose();
  for (const { handles, values } of points) {
    assert.deepEqual(
      mapValues(handles, (each) => each.readSync?.() ?? each),
      values,
    );
  }
});

for (const form of ['Concat', 'UpdateCache', 'a merged If']) {
  test(`with ${form}, a cache is not copied in a step`, async () => {
    const model = await load(decoder(form), { threads: 1, state: 'auto' });
    const [[past, present]] = CACHES;
    const roll = dice(2);
    const seed = emptyState(1);
    for (const [name] of CACHES) seed[name] = { data: new Float32Array(16 * 50_000), shape: [1, 2, 50_000, 8] };
    const step = (state) => model.runSync({ ...tokensAfter(state, roll, 1), ...state }, { keep: PRESENTS });
    const handles = [step(seed)];
    const heap = async () => (await model.profile(tokensAfter(nextState(handles.at(-1)), roll, 1))).memory.heapBytes;
    const before = await heap();
    // Copies would take 200 MB.
    for (let i = 0; i < 30; i++) handles.push(step(nextState(handles.at(-1))));
    assert.ok((await heap()) < before + 20e6);
    assert.deepEqual(nextState(handles[3])[past].shape, handles[3][present].readSync().shape);
    model.dispose();
  });
}

/** y = before, and after = before + x. */
const accumulator = (info = { shape: [2] }) =>
  networkOf(info, (net, x) => {
    const before = net.addInputLayer(1, info, 'before');
    net.addOutputLayer(1, net.addElementwiseBinaryLayer({}, [before, x]), 'after');
    return before;
  });
const SUMS = { state: { before: 'after' } };

test('state starts from zeros, can be seeded, read and reset, and takes its turn in the queue', async () => {
  const model = await runtime.load(accumulator({ shape: ['n'] }), SUMS);
  const x = [1, 2];
  assert.deepEqual(model.runSync({ x }), { y: floats([2], 0, 0) });
  assert.deepEqual(model.runSync({ x }).y, floats([2], 1, 2));
  assert.deepEqual(model.runSync({ x, before: [5, 5] }).y, floats([2], 5, 5));
  const after = new Float32Array(2);
  assert.deepEqual(model.runSync({ x }, { outputs: { after } }), { y: floats([2], 6, 7), after: floats([2], 7, 9) });
  const queued = [model.profile({ x }), model.run({ x }), model.resetState(), model.run({ x: [1, 2, 3] })];
  const [, second, , third] = await Promise.all(queued);
  assert.deepEqual([second.y, third.y], [floats([2], 7, 9), floats([3], 0, 0, 0)]);
});

test('two states may swap, and a quantized one starts from its zero point', async () => {
  const net = runtime.createNetwork();
  const quantized = (zeroPoint) => ({
    shape: [1],
    type: 'int8',
    quantization: { scales: [1], zeroPoints: [zeroPoint] },
  });
  const [a, b] = [-3, 7].map((zeroPoint, i) => net.addInputLayer(i, quantized(zeroPoint), 'ab'[i]));
  [b, a, a].forEach((source, i) => net.addOutputLayer(i, source, ['nextA', 'nextB', 'y'][i]));
  const model = await runtime.load(net, { state: { a: 'nextA', b: 'nextB' } });
  const steps = [{}, {}, {}, { b: [1] }, {}, {}].map((inputs) => model.runSync(inputs).y.data[0]);
  assert.deepEqual(steps, [-3, 7, -3, 7, 1, 7]);
});

test("a merged decoder's empty encoder cache leaves the state as it is", async () => {
  const cache = { shape: ['batch', 'frames'] };
  const branch = (body) => {
    const inner = runtime.createNetwork();
    body(...[0, 1].map((i) => inner.addInputLayer(i, cache))).forEach((each, i) => inner.addOutputLayer(i, each));
    return inner;
  };
  const net = networkOf(cache, (net, x) => {
    const branches = { thenBranch: branch((x, past) => [past, floats([0, 1])]), elseBranch: branch((x) => [x, x]) };
    const inputs = [net.addInputLayer(1, { shape: [1], type: 'bool' }, 'cached'), x];
    const merged = net.addIfLayer(branches, [...inputs, net.addInputLayer(2, cache, 'past_key_values.0.encoder.key')]);
    net.addOutputLayer(1, merged.outputSlot(1), 'present.0.encoder.key');
    return merged;
  });
  const model = await runtime.load(net, { state: 'auto' });
  const run = (value, cached, more) => model.runSync({ x: floats([1, 1], value), cached, ...more }).y.data[0];
  assert.deepEqual([run(1, false), run(2, true), run(3, true), run(4, false), run(5, true)], [1, 1, 1, 4, 4]);
  assert.deepEqual([run(6, true, { 'past_key_values.0.encoder.key': floats([1, 1], 9) }), run(7, true)], [9, 9]);
});

test('state and handles that are wrong are refused by name', async () => {
  for (const [state, ...parts] of [
    ['all', "'state'", "'auto'"],
    [{ before: 1 }, "'before'", 'a string'],
    [{ past: 'after' }, "'past'", 'no input'],
    [{ before: 'present' }, "'present'", 'no output'],
  ]) {
    await assert.rejects(runtime.load(accumulator(), { state }), failure('invalid-argument', ...parts));
  }
  const shrinking = networkOf({ shape: [2] }, (net, x) => net.addSliceLayer({ starts: [1], ends: [2] }, x));
  await assert.rejects(runtime.load(shrinking, { state: { x: 'y' } }), failure('invalid-argument', '[1]', '[2]'));

  const model = await runtime.load(networkOf({ shape: [2] }, relu));
  const x = [1, 2];
  assert.throws(() => model.runSync({ x }, { keep: ['z'] }), failure('invalid-input', "'z'"));
  assert.throws(() => model.runSync({ x }, { keep: 'y' }), failure('invalid-argument', "'keep'"));
  const both = { keep: ['y'], outputs: { y: new Float32Array(2) } };
  assert.throws(() => model.runSync({ x }, both), failure('invalid-argument', 'both'));
  const { y } = model.runSync({ x }, { keep: ['y'] });
  const other = (info, from = runtime) => from.load(networkOf(info).serialize());
  for (const [wrong, ...parts] of [
    [await other({ shape: [3] }), '[3]', '[2]'],
    [await other({ shape: [2], type: 'int32' }), 'int32', 'float32'],
    [await other({ shape: [2] }, await createRuntime({ threads: 1 })), 'another runtime'],
  ]) {
    assert.throws(() => wrong.runSync({ x: y }), failure('invalid-input', "'x'", ...parts));
  }
  const waiting = Promise.all([model.profile({ x }), model.run({ x: y })]);
  y.dispose();
  assert.deepEqual((await waiting)[1].y, floats([2], 1, 2));
  assert.throws(() => model.runSync({ x: y }), failure('invalid-input', 'disposed'));
  await assert.rejects(y.read(), failure('invalid-state', 'disposed'));
});

test("a streaming runSync into the caller's arrays makes no garbage", async () => {
  const model = await runtime.load(accumulator(), SUMS);
  const inputs = { x: Float32Array.of(1, 2) };
  const options = { outputs: { y: new Float32Array(2) } };
  const young = () => v8.getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space').space_used_size;
  const bytesPerRun = () => {
    const before = young();
    for (let i = 0; i < 2000; i++) model.runSync(inputs, options);
    return (young() - before) / 2000;
  };
  // A collection or a compilation may fall into some of the rounds, and measuring allocates too.
  const rounds = Array.from({ length: 9 }, bytesPerRun).map(Math.abs);
  assert.ok(rounds.sort((a, b) => a - b)[4] < 4, `${rounds}`);
  assert.deepEqual(model.runSync(inputs, options), { y: floats([2], 18_000, 36_000) });
  model.runSync(inputs, options).y.shape.push(7);
  assert.deepEqual(model.runSync(inputs, options).y.shape, [2]);
});

test('a float16 cache grows and is read as float16', async () => {
  const halves = (shape) => ({ shape, type: 'float16' });
  const file = networkOf(halves([1, 4, 'count', 8]), (net, x) => {
    const recent = net.addActivationLayer(
      { function: 'tanh' },
      net.addSliceLayer({ starts: [0], ends: [2], axes: [1] }, x),
    );
    const present = net.addConcatLayer({ axis: 2 }, [net.addInputLayer(1, halves([1, 2, -1, 8]), 'past'), recent]);
    net.addOutputLayer(1, present, 'present');
    return net.addCastLayer({ type: 'float32' }, net.addAttentionLayer({ causal: 'end' }, [x, present, present]));
  }).serialize();
  const model = await runtime.load(file, { state: 'auto' });
  const { layers } = model.toJSON();
  const sourceOf = (type, slot) =>
    layers.find(({ guid }) => guid === layers.find((layer) => layer.type === type).inputs[slot].guid).type;
  assert.deepEqual([sourceOf('Concat', 0), sourceOf('Attention', 1)], ['Input', 'Concat']);

  // Watching every tensor keeps the layers as they were written.
  const reference = await runtime.load(file, { backends: ['CpuRef'], debug: true });
  const roll = dice(3);
  let past = { data: new Uint16Array(), shape: [1, 2, 0, 8] };
  for (const count of [5, 1, 1, 40, 1]) {
    const x = {
      data: Uint16Array.from({ length: 32 * count }, () => 0x3000 + roll(0x1000) + 0x8000 * roll(2)),
      shape: [1, 4, count, 8],
    };
    const [{ y }, expected] = [model.runSync({ x }), reference.runSync({ x, past })];
    assert.ok(y.data.every((value, i) => Math.abs(value - expected.y.data[i]) < 2e-3));
    past = expected.present;
  }
});
