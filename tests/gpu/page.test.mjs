// The GPU from a page, and from a model's worker.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { createRuntime } from 'weftnn';
import { ISOLATION } from '../browser/server.mjs';
import { ALL, CPU, doubled, doubling, ramp } from './api-support.mjs';
import { openGpuPage } from './swiftshader.mjs';

const { browser, page, messages } = await openGpuPage(ISOLATION);
after(() => browser.close());

const given = { file: [...doubling(await createRuntime({ threads: 1 })).serialize()], x: [...ramp()], backends: ALL };
const y = [...doubled(ramp())];

test('a page fetches gpu.wasm only when a load asks for the GPU, and then once', async () => {
  const outcome = await page.evaluate(async ({ file, x, backends }) => {
    const { load } = await import('/dist/index.js');
    const steps = [];
    for (const options of [{}, { backends }, { backends, threads: 1 }]) {
      const model = await load(Uint8Array.from(file), options);
      const y = [...(await model.run({ x })).y.data];
      const fetches = performance.getEntriesByType('resource').filter(({ name }) => name.endsWith('gpu.wasm')).length;
      steps.push({ y, fetches, backends: model.backends });
    }
    return steps;
  }, given);
  const onGpu = { y, fetches: 1, backends: ALL };
  assert.deepEqual(outcome, [{ y, fetches: 0, backends: CPU }, onGpu, onGpu]);
  assert.deepEqual(messages, []);
});

test("a worker uses its own GPU, and the model tells what 'auto' made of that", async () => {
  const outcome = await page.evaluate(async ({ file, x, backends }) => {
    const { load } = await import('/dist/index.js');
    const codeOf = (work) => work.catch(({ code }) => code);
    const bytes = Uint8Array.from(file);
    const gpuWasm = await fetch('/dist/gpu.wasm');
    const model = await load(bytes, { backends, gpuWasm, worker: true });
    const { y: handle } = await model.run({ x }, { keep: ['y'] });
    const auto = await load(bytes, { backends: 'auto', worker: true });
    while (auto.isChoosing) await auto.run({ x });
    const { gpu } = await load(bytes, { backends });
    const data = gpu.createBuffer({ size: 256, usage: GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST });
    return {
      y: [...(await handle.read()).data],
      backends: [model.backends, auto.backends],
      reason: auto.backendsReason,
      refusals: [
        await codeOf(load(bytes, { gpu, worker: true })),
        await codeOf(model.run({ x: { data, shape: [1, 64] } })),
        await codeOf(handle.copyTo(data)),
      ],
    };
  }, given);
  assert.deepEqual(outcome, {
    y,
    backends: [ALL, CPU],
    reason: "the GPU can't be used: its adapter is a software one",
    refusals: ['invalid-argument', 'invalid-input', 'invalid-input'],
  });
});
