// A GPU that is missing, is lost, is full or refuses a shader.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { failure } from '../node/support.mjs';
import {
  ALL,
  CPU,
  SUM_STATE,
  doubled,
  doubling,
  ramp,
  runtimeOnDevice,
  spy,
  summing,
  useHostGpu,
} from './api-support.mjs';

const x = ramp();
const gpuWasm = readFileSync(new URL(import.meta.resolve('weftnn/gpu.wasm')));
const file = doubling(await createRuntime({ threads: 1 })).serialize();

async function assertPassedOver(options, reason) {
  const model = await load(file, { ...options, backends: ALL });
  assert.deepEqual(model.backends, CPU);
  assert.match(model.backendsReason, reason);
  assert.deepEqual(model.runSync({ x }).y.data, doubled(x));
  await assert.rejects(load(file, { ...options, backends: ['GpuAcc'] }), { code: 'gpu-failed', message: reason });
}

test('with no WebGPU, or no adapter, the GPU is passed over and the model says why', async (t) => {
  useHostGpu(t, undefined);
  await assertPassedOver({}, /no navigator.gpu/);
  navigator.gpu = { requestAdapter: async () => null };
  await assertPassedOver({}, /no adapter/);
});

test("the option 'gpuWasm' takes the package's own file, with threads or without, and no other", async () => {
  for (const threads of [1, 2]) {
    const model = await load(file, { backends: ['GpuAcc'], gpuWasm, threads });
    assert.deepEqual((await model.run({ x })).y.data, doubled(x));
    model.dispose();
  }
  const ofAnotherBuild = Buffer.from(gpuWasm);
  ofAnotherBuild[17] ^= 1;
  for (const wrong of [ofAnotherBuild, Buffer.from('<html>'), new Uint8Array()])
    await assertPassedOver({ gpuWasm: wrong }, /not the gpu.wasm of this build/);
  await assertPassedOver({ gpuWasm: 'no/such/gpu.wasm' }, /can't read no.such/);
  await assert.rejects(load(file, { gpu: navigator.gpu }), failure('invalid-argument', 'a GPUDevice'));
});

/** Each makes the first run fail. */
const FAULTS = {
  'a refused shader': {
    reason: /nonsense|parsing/,
    cause: ({ device, patches }) =>
      (patches.createShaderModule = () => device.createShaderModule({ code: 'nonsense' })),
  },
  'a lost device': { reason: /lost|destroyed/, cause: ({ device }) => device.destroy() },
  'a full GPU': {
    reason: /no room/,
    cause({ device, patches }) {
      const filters = [];
      patches.pushErrorScope = (filter) => (filters.push(filter), device.pushErrorScope(filter));
      patches.popErrorScope = () => {
        const error = device.popErrorScope();
        return filters.pop() === 'out-of-memory' ? Promise.resolve({ message: 'no room' }) : error;
      };
    },
  },
  'an invalid call': {
    reason: /size/i,
    cause: ({ device, patches }) =>
      (patches.createBuffer = ({ usage }) => device.createBuffer({ size: 2 ** 40, usage })),
  },
  'a call that throws': {
    reason: /no encoder/,
    cause: ({ patches }) => (patches.createCommandEncoder = () => assert.fail('no encoder')),
  },
};

for (const [name, { cause, reason }] of Object.entries(FAULTS)) {
  test(`after ${name}, the run is repeated on the CPU, or fails if the CPU is not allowed`, async (t) => {
    for (const backends of [ALL, ['GpuAcc']]) {
      const rig = await runtimeOnDevice(t);
      const before = spy.live();
      const model = await rig.runtime.load(doubling(rig.runtime), { backends });
      assert.deepEqual([model.backends, model.backendsReason], [backends, undefined]);
      cause(rig);
      const reused = ramp();
      const runs = [model.run({ x: reused }), model.run({ x: ramp(5) })];
      reused.fill(0);
      if (backends === ALL) {
        const results = await Promise.all(runs);
        assert.deepEqual([results[0].y.data, results[1].y.data], [doubled(x), doubled(ramp(5))]);
        assert.deepEqual(model.backends, CPU);
        assert.match(model.backendsReason, reason);
        assert.deepEqual(model.runSync({ x }).y.data, doubled(x));
      } else {
        await Promise.all(runs.map((run) => assert.rejects(run, { code: 'gpu-failed', message: reason })));
      }
      assert.ok(spy.live().buffers <= before.buffers, 'its buffers are freed');
    }
  });
}

test('a device that is lost in the middle of a run loses no result', async (t) => {
  const { runtime, device } = await runtimeOnDevice(t);
  const model = await runtime.load(doubling(runtime), { backends: ALL });
  await model.run({ x });
  const run = model.run({ x: ramp(3) });
  device.destroy();
  assert.deepEqual((await run).y.data, doubled(ramp(3)));
  const later = await runtime.load(doubling(runtime), { backends: ALL });
  assert.match(later.backendsReason, /lost/);
});

test('state and handles that are lost are errors, and never zeros', async (t) => {
  const { runtime, device } = await runtimeOnDevice(t);
  const model = await runtime.load(summing(runtime), { backends: ALL, state: SUM_STATE });
  const { y: handle } = await model.run({ x }, { keep: ['y'] });
  device.destroy();
  for (let i = 0; i < 2; i++) await assert.rejects(model.run({ x }), failure('gpu-failed', "state 'before' was lost"));
  await assert.rejects(handle.read(), { code: 'gpu-failed' });
  await assert.rejects(model.run({ x, before: handle }), failure('gpu-failed', "input 'before' was lost"));
  model.resetState();
  await model.run({ x });
  assert.deepEqual((await model.run({ x })).y.data, doubled(doubled(x)));
});

test('a repeated run reports each tensor once', async (t) => {
  const { runtime, device } = await runtimeOnDevice(t);
  const model = await runtime.load(doubling(runtime), { backends: ALL, debug: true });
  const names = (await model.recordTensors({ x })).map(({ tensorName }) => tensorName);
  const seen = [];
  model.registerDebugCallback(({ tensorName }) => {
    seen.push(tensorName);
    if (tensorName === 'product') device.destroy();
  });
  assert.deepEqual((await model.run({ x })).y.data, doubled(x));
  assert.deepEqual([seen, model.backends], [names, CPU]);
});

test("a later load gets a fresh start, and a new device if the package's own was lost", async (t) => {
  const runtime = await createRuntime({ threads: 1 });
  t.after(() => runtime.dispose());
  const first = await runtime.load(doubling(runtime), { backends: ['GpuAcc'] });
  const lost = first.gpu;
  assert.equal((await load(file, { backends: ALL })).gpu, lost);
  lost.destroy();
  await lost.lost;
  await assert.rejects(first.run({ x }), { code: 'gpu-failed' });
  const second = await runtime.load(doubling(runtime), { backends: ['GpuAcc'] });
  assert.notEqual(second.gpu, lost);
  assert.deepEqual((await second.run({ x })).y.data, doubled(x));
  await assert.rejects(first.run({ x }), { code: 'gpu-failed' });
});

test("the app's own error scopes see its errors and none of the runtime's", async (t) => {
  const rig = await runtimeOnDevice(t);
  const { runtime, device } = rig;
  device.pushErrorScope('validation');
  const model = await runtime.load(doubling(runtime), { backends: ALL });
  const run = model.run({ x });
  device.createBuffer({ size: 4, usage: 0, label: 'of the app' }).destroy();
  await run;
  assert.match((await device.popErrorScope()).message, /of the app/);
  assert.deepEqual(model.backends, ALL);

  device.pushErrorScope('validation');
  FAULTS['an invalid call'].cause(rig);
  await model.run({ x: new Float32Array(100 * x.length) });
  assert.deepEqual([model.backends, await device.popErrorScope()], [CPU, null]);
});
