// weftnn/ort's 'webgpu' provider and 'gpu-buffer' location. tests/ort has them under transformers.js.
import { spy } from './lavapipe.mjs';
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { InferenceSession, Tensor, env } from 'weftnn/ort';
import { CACHES, decoder, dice, emptyState, nextState, tokensAfter } from '../node/decoders.mjs';
import { failure, networkOf, relu, runtime } from '../node/support.mjs';
import { toOrt } from '../ort/tensors.mjs';

const { COPY_DST, COPY_SRC, STORAGE } = GPUBufferUsage;
const RELU = networkOf({ shape: ['n'] }, relu).serialize();
const ON_GPU = { executionProviders: ['webgpu'], preferredOutputLocation: 'gpu-buffer' };
// These models are so small that the CPU would get them.
env.weftnn.backends = ['GpuAcc'];

function bufferOf(device, usage, ...values) {
  const buffer = device.createBuffer({ size: 4 * values.length, usage, mappedAtCreation: true });
  new Float32Array(buffer.getMappedRange()).set(values);
  buffer.unmap();
  return buffer;
}

test('a result stays on the GPU until it is read, and passes between sessions', async () => {
  const device = await env.webgpu.device;
  const before = spy.live();
  const [first, second] = await Promise.all([1, 2].map(() => InferenceSession.create(RELU, ON_GPU)));
  assert.equal(env.webgpu.device, device);
  assert.ok(env.webgpu.adapter instanceof GPUAdapter);
  const { y } = await first.run({ x: new Tensor('float32', [-1, 2, 3]) });
  assert.deepEqual([y instanceof Tensor, y.location, y.dims, y.size], [true, 'gpu-buffer', [3], 3]);
  assert.throws(() => y.data, failure('invalid-state', 'getData'));
  assert.throws(() => y.reshape([3, 1]), failure('invalid-state', 'owns'));

  const { y: again } = await second.run({ x: y });
  device.queue.writeBuffer(y.gpuBuffer, 0, Float32Array.of(7));
  const { y: edited } = await first.run({ x: y });
  await Promise.all([first.release(), second.release()]);
  assert.deepEqual(await again.getData(true), Float32Array.of(0, 2, 3));
  assert.deepEqual(await edited.getData(), Float32Array.of(7, 2, 3));
  assert.deepEqual([edited.location, edited.data[0], edited.gpuBuffer.size], ['cpu', 7, 12]);
  y.gpuBuffer.destroy();
  await assert.rejects(y.getData(), failure('gpu-failed'));
  for (const tensor of [y, edited]) tensor.dispose();
  assert.throws(() => y.gpuBuffer, failure('invalid-state', 'disposed'));
  assert.deepEqual(spy.live(), before);
});

test("a program's own buffers are inputs and outputs, even with no usage but STORAGE", async () => {
  const device = await env.webgpu.device;
  const session = await InferenceSession.create(RELU, { executionProviders: ['webgpu', 'wasm'] });
  for (const usage of [STORAGE, STORAGE | COPY_SRC | COPY_DST]) {
    const wrap = (...values) => Tensor.fromGpuBuffer(bufferOf(device, usage, ...values), { dims: [2] });
    const [x, own] = [wrap(-1, 2, 9), wrap(5, 5, 5)];
    assert.equal((await session.run({ x }, { y: own })).y, own);
    const whole = Tensor.fromGpuBuffer(own.gpuBuffer, { dims: [1, 3], dataType: 'float32' }).reshape([3]);
    assert.deepEqual((await session.run({ x: whole })).y.data, Float32Array.of(0, 2, 5));
    await assert.rejects(session.run({ x }, { y: whole }), failure('invalid-input', 'its tensor is float32 [3]'));
    await assert.rejects(own.getData(), failure('invalid-state', 'download'));
    x.gpuBuffer.destroy();
    await assert.rejects(session.run({ x }), failure('invalid-input'));
  }
  let disposals = 0;
  const callbacks = { download: async () => Float32Array.of(4), dispose: () => disposals++ };
  const tensor = Tensor.fromGpuBuffer(bufferOf(device, STORAGE, 4), { dims: [1], ...callbacks });
  assert.deepEqual([await tensor.getData(true), tensor.dispose(), disposals], [Float32Array.of(4), undefined, 1]);
  await session.release();
});

function assertClose(actual, expected) {
  assert.equal(actual.length, expected.length);
  assert.ok(actual.every((value, i) => Math.abs(value - expected[i]) <= 1e-4 * (1 + Math.abs(expected[i]))));
}

for (const location of ['gpu-buffer', 'cpu']) {
  test(`caches in the location ${location} keep their contents through forks, reads and release`, async () => {
    const file = decoder('Concat');
    const preferredOutputLocation = Object.fromEntries(CACHES.map(([, present]) => [present, location]));
    env.weftnn.backends = ['GpuAcc', 'CpuRef'];
    const session = await InferenceSession.create(file, { ...ON_GPU, preferredOutputLocation });
    env.weftnn.backends = ['GpuAcc'];
    const byHand = await runtime.load(file);
    const roll = dice(1);
    const points = [{ tensors: toOrt(emptyState(1)), values: emptyState(1) }];
    for (let i = 0; i < 30; i++) {
      const { tensors, values } = points[roll(4) ? points.length - 1 : roll(points.length)];
      const [past, present] = CACHES[roll(2)];
      if (roll(6) === 0) assertClose(await tensors[past].getData(), values[past].data);
      if (roll(6) === 0 && tensors[past].location === 'gpu-buffer') assert.ok(tensors[past].gpuBuffer);
      const tokens = tokensAfter(values, roll);
      const expected = byHand.runSync({ ...tokens, ...values });
      const results = await session.run({ ...toOrt(tokens), ...tensors });
      assertClose(results.y.data, expected.y.data);
      assert.equal(results[present].location, location);
      points.push({ tensors: nextState(results), values: nextState(expected) });
    }
    await session.release();
    for (const { tensors, values } of points)
      for (const name in values) assertClose(await tensors[name].getData(true), values[name].data);
  });
}

test('the device may be given, and a lost one is replaced', async () => {
  const runOn = async (device, provider = 'webgpu') => {
    const session = await InferenceSession.create(RELU, { executionProviders: [provider] });
    const x = Tensor.fromGpuBuffer(bufferOf(device, COPY_SRC, -1, 2), { dims: [2] });
    assert.deepEqual((await session.run({ x })).y.data, Float32Array.of(0, 2));
    await session.release();
  };
  const first = await env.webgpu.device;
  first.destroy();
  await first.lost;
  const adapter = (env.webgpu.adapter = await navigator.gpu.requestAdapter());
  await runOn(await env.webgpu.device);
  assert.equal(env.webgpu.adapter, adapter);

  const own = await (await navigator.gpu.requestAdapter()).requestDevice();
  await runOn(own, { name: 'webgpu', device: own });
  env.webgpu.device = own;
  await runOn(own);
});
