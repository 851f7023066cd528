// The app's GPUBuffers as inputs and outputs, and handles that lie on the GPU.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRuntime } from 'weftnn';
import { failure } from '../node/support.mjs';
import {
  ALL,
  CPU,
  SIZE,
  SUM_STATE,
  bufferWith,
  doubled,
  doubling,
  floatsIn,
  newDevice,
  ramp,
  runtimeOnDevice,
  spy,
  summing,
} from './api-support.mjs';

const x = ramp();
const shape = [1, SIZE];
const zeros = new Float32Array(SIZE);

test('buffers go in and out, on either side, and may be rewritten as soon as the call returns', async (t) => {
  const { runtime, device } = await runtimeOnDevice(t);
  for (const backends of [ALL, CPU]) {
    const model = await runtime.load(doubling(runtime), { backends });
    const data = bufferWith(device, x);
    const targets = [bufferWith(device, zeros), bufferWith(device, zeros)];
    const runs = targets.map((y, i) => {
      device.queue.writeBuffer(data, 0, ramp(i));
      return model.run({ x: { data, shape } }, { outputs: { y } });
    });
    device.queue.writeBuffer(data, 0, zeros);
    for (const [i, results] of (await Promise.all(runs)).entries()) {
      assert.deepEqual(results, { y: { data: targets[i], shape, type: 'float32' } });
      assert.deepEqual(await floatsIn(device, targets[i]), doubled(ramp(i)));
    }
    assert.throws(() => model.runSync({ x: { data, shape } }), failure('invalid-state', 'use run'));
    assert.throws(() => model.runSync({ x }, { outputs: { y: data } }), failure('invalid-state', 'use run'));
  }
});

test('a warm run between buffers makes no object, and reads back no elements', async (t) => {
  const { runtime, device } = await runtimeOnDevice(t);
  const model = await runtime.load(doubling(runtime), { backends: ALL });
  const [data, y] = [bufferWith(device, x), bufferWith(device, zeros)];
  const run = () => model.run({ x: { data, shape } }, { outputs: { y } });
  await run();
  const { buffers, bindGroups, shaders, readBytes } = await spy.count(run);
  assert.deepEqual([buffers, bindGroups, shaders, readBytes], [0, 0, 0, 4]);
});

test('a buffer that is refused fails its run, and harms neither the state nor the GPU', async (t) => {
  const { runtime, device } = await runtimeOnDevice(t);
  const model = await runtime.load(summing(runtime), { backends: ALL, state: SUM_STATE });
  await model.run({ x });
  const destroyed = bufferWith(device, x);
  destroyed.destroy();
  const refused = [
    [bufferWith(device, x.subarray(1)), 'takes 256 bytes, but its buffer has 252'],
    [bufferWith(device, x, GPUBufferUsage.UNIFORM), 'WebGPU refused'],
    [destroyed, 'WebGPU refused'],
    [bufferWith(await newDevice(t), x), 'WebGPU refused'],
  ];
  for (const [data, words] of refused) {
    await assert.rejects(model.run({ x: { data, shape } }), failure('invalid-input', words));
    await assert.rejects(model.run({ x }, { outputs: { y: data } }), failure('invalid-input', words));
  }
  const data = bufferWith(device, x);
  await assert.rejects(model.run({ x: data }), failure('invalid-input', '{ data, shape }'));
  await assert.rejects(model.run({ x: { data, shape: [2, SIZE / 2] } }), failure('invalid-input', 'must be'));
  await assert.rejects(model.run({ x: { data, shape, type: 'int32' } }), failure('invalid-input', 'float32'));
  assert.deepEqual([(await model.run({ x })).y.data, model.backends], [doubled(doubled(x)), ALL]);
  // A bare buffer will do for a fixed shape.
  assert.deepEqual((await model.run({ x: zeros, before: data })).y.data, x);

  const plain = await createRuntime({ threads: 1 });
  const onCpu = await plain.load(doubling(plain));
  await assert.rejects(onCpu.run({ x: { data, shape } }), failure('invalid-input', "'gpu' is undefined"));
  await assert.rejects(onCpu.run({ x }, { outputs: { y: data } }), failure('invalid-input', "'gpu' is undefined"));
});

test('buffers still work on the CPU once a shader has been refused', async (t) => {
  const { runtime, device, patches } = await runtimeOnDevice(t);
  patches.createShaderModule = () => device.createShaderModule({ code: 'nonsense' });
  const model = await runtime.load(doubling(runtime), { backends: ALL });
  const [data, y] = [bufferWith(device, x), bufferWith(device, zeros)];
  await model.run({ x }, { outputs: { y } });
  assert.deepEqual([await floatsIn(device, y), model.backends], [doubled(x), CPU]);
  assert.deepEqual((await model.run({ x: { data, shape } })).y.data, doubled(x));
});

test('a handle on the GPU can be read, copied to a buffer, and given to a model on the CPU', async (t) => {
  const { runtime, device } = await runtimeOnDevice(t);
  const target = bufferWith(device, zeros);
  const before = spy.live();
  const onGpu = await runtime.load(doubling(runtime), { backends: ALL });
  const onCpu = await runtime.load(doubling(runtime));
  const { y: handle } = await onGpu.run({ x }, { keep: ['y'] });
  assert.throws(() => handle.readSync(), failure('invalid-state', 'on the GPU: use read'));
  assert.throws(() => onCpu.runSync({ x: handle }), failure('invalid-state', 'use run'));
  const { y: onHost } = await onCpu.run({ x: handle }, { keep: ['y'] });
  assert.deepEqual(onHost.readSync().data, doubled(doubled(x)));
  assert.deepEqual((await onGpu.run({ x: onHost })).y.data, doubled(doubled(doubled(x))));
  await onHost.copyTo(target);
  assert.deepEqual(await floatsIn(device, target), doubled(doubled(x)));
  await assert.rejects(handle.copyTo(zeros), failure('invalid-argument', 'a GPUBuffer'));

  const [read, copied] = [handle.read(), handle.copyTo(target)];
  handle.dispose();
  assert.deepEqual(await floatsIn(device, target), doubled(x));
  assert.deepEqual([await read, await copied], [{ data: doubled(x), shape, type: 'float32' }, undefined]);
  onGpu.dispose();
  assert.deepEqual(spy.live(), before);
});
