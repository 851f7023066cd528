// The rest of a model's API, on the GPU.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { collectGarbage, failure } from '../node/support.mjs';
import { ALL, CPU, SIZE, SUM_STATE, doubled, doubling, ramp, runtimeOnDevice, spy, summing } from './api-support.mjs';

const x = ramp();
const runtime = await createRuntime({ threads: 1 });
const file = doubling(runtime).serialize();

test('runSync says why it is not possible', async () => {
  const model = await load(file, { backends: ALL });
  assert.throws(() => model.runSync({ x }), failure('invalid-state', "can't wait for the GPU"));
  assert.deepEqual((await model.run({ x })).y.data, doubled(x));
  model.dispose();
});

test('a run that waits for the GPU can be aborted or disposed, and leaves the state as it was', async (t) => {
  const { runtime, device, patches } = await runtimeOnDevice(t);
  let finishCompiling;
  const compiling = new Promise((resolve) => (finishCompiling = resolve));
  patches.createComputePipelineAsync = (what) => compiling.then(() => device.createComputePipelineAsync(what));
  const model = await runtime.load(summing(runtime), { backends: ALL, state: SUM_STATE });
  const abortRun = () => {
    const controller = new AbortController();
    const run = model.run({ x }, { signal: controller.signal });
    controller.abort();
    return assert.rejects(run, { code: 'aborted' });
  };
  await abortRun();
  finishCompiling();
  await model.run({ x });
  await abortRun();
  assert.deepEqual([(await model.run({ x })).y.data, model.backends], [doubled(doubled(x)), ALL]);
  for (const owner of [model, runtime]) {
    const running = owner === model ? model : await runtime.load(doubling(runtime), { backends: ALL });
    const run = running.run({ x });
    owner.dispose();
    await assert.rejects(run, failure('invalid-state', 'disposed'));
  }
});

test('the buffers of what is disposed or unreachable are freed', async () => {
  const before = spy.live();
  const use = async (model) => ({ model, results: await model.run({ x }, { keep: ['y'] }) });
  (await use(await load(file, { backends: ALL }))).model.dispose();
  assert.deepEqual(spy.live(), before);
  await (async () => {
    await use(await load(file, { backends: ALL }));
    await use(await runtime.load(file, { backends: ALL }));
  })();
  assert.ok(spy.live().buffers > before.buffers);
  for (let i = 0; i < 10 && spy.live().buffers > before.buffers; i++) await collectGarbage();
  assert.deepEqual(spy.live(), before);
});

test('inputs and outputs are listed as on the CPU, though the GPU finishes them in another order', async () => {
  const net = doubling(runtime);
  const relu = net.layers.find(({ name }) => name === 'relu');
  net.addOutputLayer(1, net.addNonZeroLayer({}, relu), 'places');
  net.addOutputLayer(2, net.addSoftmaxLayer({}, relu), 'shares');
  const [onGpu, onCpu] = [await runtime.load(net, { backends: ALL }), await runtime.load(net)];
  assert.deepEqual([onGpu.inputs, onGpu.outputs], [onCpu.inputs, onCpu.outputs]);
  assert.deepEqual((await onGpu.run({ x })).places, onCpu.runSync({ x }).places);
});

test('one can see inside a model on the GPU', async () => {
  const net = doubling(runtime);
  const [model, onCpu] = await Promise.all([ALL, CPU].map((backends) => runtime.load(net, { backends, debug: true })));
  assert.deepEqual(await model.recordTensors({ x }), await onCpu.recordTensors({ x }));
  assert.equal(await model.findDifference({ x }, onCpu), undefined);
  const difference = await model.findDifference({ x }, { relu: { data: x, shape: [1, SIZE] } });
  assert.deepEqual([difference.layerName, difference.index], ['relu', 0]);
  const overflow = await model.findNonFinite({ x: x.with(9, 3e38) });
  assert.deepEqual([overflow.layerName, overflow.index], ['product', 9]);
});

test('the graph and the profile tell what ran on the GPU, and for how long', async () => {
  const model = await runtime.load(file, { backends: ALL });
  assert.equal(model.toJSON().layers.find(({ name }) => name === 'product').backend, 'GpuAcc');
  assert.match(model.toDot(), /GpuAcc/);
  const { layers } = await model.profile({ x }, { runs: 2 });
  const { backend, fused, durationMs } = layers.find(({ name }) => name === 'product');
  assert.deepEqual([backend, fused, durationMs > 0], ['GpuAcc', ['relu'], true]);
  assert.deepEqual((await model.run({ x })).y.data, doubled(x));
});

test('Node exits by itself with a model on the GPU', () => {
  const script = `
    import { ALL, doubling, ramp } from ${JSON.stringify(import.meta.resolve('./api-support.mjs'))};
    import { createRuntime } from 'weftnn';
    const runtime = await createRuntime();
    globalThis.model = await runtime.load(doubling(runtime), { backends: ALL });
    console.log((await model.run({ x: ramp() })).y.data[9], model.backends[0]);`;
  const options = { encoding: 'utf8', timeout: 120_000, cwd: import.meta.dirname };
  const { status, stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', script], options);
  assert.deepEqual([status, stdout], [0, '2 GpuAcc\n']);
});
