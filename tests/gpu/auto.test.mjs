// `backends: 'auto'`, on a software adapter that is passed off as a real one, and with a clock that the test sets.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setImmediate } from 'node:timers/promises';
import { createRuntime } from 'weftnn';
import { failure } from '../node/support.mjs';
import {
  ALL,
  CPU,
  SUM_STATE,
  doubled,
  doubling,
  newDevice,
  patched,
  ramp,
  spy,
  summing,
  useHostGpu,
} from './api-support.mjs';

const x = ramp();

/** A span in which work is submitted takes `gpuMs`, and any other 10 ms. */
async function pretend(t, gpuMs) {
  const device = await newDevice(t);
  let now = 0;
  let hasSubmitted = false;
  t.mock.method(performance, 'now', () => {
    now += hasSubmitted ? gpuMs : 10;
    hasSubmitted = false;
    return now;
  });
  const patches = {
    adapterInfo: { vendor: 'acme', architecture: 'one', device: '', description: '' },
    createCommandEncoder: () => ((hasSubmitted = true), device.createCommandEncoder()),
  };
  const adapter = { limits: device.limits, features: new Set(), requestDevice: async () => patched(device, patches) };
  const gpu = { requestAdapter: async () => adapter, wgslLanguageFeatures: new Set() };
  useHostGpu(t, gpu);
  const runtime = await createRuntime({ threads: 1 });
  t.after(() => runtime.dispose());
  return { runtime, device, patches, gpu };
}

/** Back to back, as a benchmark does. Returns the number of runs. */
async function runUntilChosen(model, expected = () => doubled(x)) {
  let runs = 0;
  while (model.isChoosing) assert.deepEqual((await model.run({ x })).y.data, expected(++runs));
  return runs;
}

const dispatchesOf = async (model) => (await spy.count(() => model.run({ x }))).dispatches;

test('a faster GPU takes over, with the state as the real runs have left it', async (t) => {
  const { runtime } = await pretend(t, 1);
  const model = await runtime.load(summing(runtime), { backends: 'auto', state: SUM_STATE });
  assert.deepEqual([model.backends, model.isChoosing, model.backendsReason], [CPU, true, undefined]);
  assert.throws(() => model.runSync({ x }), failure('invalid-state', 'use run'));
  const sumOf = (runs) => doubled(x).map((value) => runs * value);
  const runs = await runUntilChosen(model, sumOf);
  assert.deepEqual(model.backends, ALL);
  assert.match(model.backendsReason, /the GPU is faster: it took 1.00 ms/);
  assert.ok((await dispatchesOf(model)) > 0);
  assert.deepEqual((await model.run({ x })).y.data, sumOf(runs + 2));
  assert.ok(model.toJSON().layers.some(({ backend }) => backend === 'GpuAcc'));
});

test('a slower GPU is left, and its memory freed', async (t) => {
  const { runtime } = await pretend(t, 1e9);
  const before = spy.live();
  const model = await runtime.load(doubling(runtime), { backends: 'auto' });
  await runUntilChosen(model);
  assert.match(model.backendsReason, /not clearly faster/);
  assert.deepEqual([model.backends, await dispatchesOf(model), spy.live()], [CPU, 0, before]);
  assert.deepEqual(model.runSync({ x }).y.data, doubled(x));
});

test('a GPU that disagrees is never taken', async (t) => {
  const { runtime, device, patches } = await pretend(t, 1);
  const writeBuffer = (buffer, offset, bytes) => {
    const spoilt = bytes.slice();
    if (bytes.length === x.byteLength) new Float32Array(spoilt.buffer)[40] *= 1.05;
    device.queue.writeBuffer(buffer, offset, spoilt);
  };
  patches.queue = patched(device.queue, { writeBuffer });
  const model = await runtime.load(doubling(runtime), { backends: 'auto' });
  await runUntilChosen(model);
  assert.match(model.backendsReason, /disagrees with the CPU: its 'y' is 67.\d+ at element 40, and not 64/);
  assert.deepEqual(model.backends, CPU);
});

test('nor is one that fails, a software adapter, or none', async (t) => {
  const reasonOf = async (runtime) => {
    const model = await runtime.load(doubling(runtime), { backends: 'auto' });
    await runUntilChosen(model);
    assert.deepEqual(model.backends, CPU);
    return model.backendsReason;
  };
  assert.match(await reasonOf(await createRuntime({ threads: 1 })), /software/);
  const { runtime, patches } = await pretend(t, 1);
  patches.createComputePipelineAsync = () => Promise.reject(new Error('too complex'));
  assert.match(await reasonOf(runtime), /failed its trial.*too complex/s);
  navigator.gpu = undefined;
  assert.match(await reasonOf(runtime), /no navigator.gpu/);
});

test('the CPU answers while the adapter or a pipeline takes its time, and the model can be disposed then', async (t) => {
  const { runtime, patches, gpu } = await pretend(t, 1);
  const adapter = await gpu.requestAdapter();
  let giveAdapter;
  gpu.requestAdapter = () => new Promise((resolve) => (giveAdapter = resolve));
  let isCompiling = false;
  patches.createComputePipelineAsync = () => new Promise(() => (isCompiling = true));
  const before = spy.live();
  const model = await runtime.load(doubling(runtime), { backends: 'auto' });
  assert.deepEqual((await model.run({ x })).y.data, doubled(x));
  giveAdapter(adapter);
  while (!isCompiling) await model.run({ x });
  assert.deepEqual([(await model.run({ x })).y.data, model.isChoosing], [doubled(x), true]);
  model.dispose();
  await setImmediate();
  assert.deepEqual(spy.live(), before);
});
