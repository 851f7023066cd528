// The other tests rely on what each adapter has, and on the spy.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { spy } from './lavapipe.mjs';
import { openGpuPage } from './swiftshader.mjs';

async function probe(spy = globalThis.spy) {
  const adapter = await navigator.gpu.requestAdapter();
  const device = await adapter.requestDevice();
  const { STORAGE, COPY_SRC, COPY_DST, MAP_READ } = GPUBufferUsage;
  let fresh;
  const counts = await spy.count(async () => {
    const storage = device.createBuffer({ size: 8, usage: STORAGE | COPY_SRC | COPY_DST });
    const staging = device.createBuffer({ size: 8, usage: MAP_READ | COPY_DST });
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(storage, 0, staging, 0, 8);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    fresh = [...new Float32Array(staging.getMappedRange())];
    staging.destroy();
  });
  const live = spy.live();
  device.destroy();
  const features = ['shader-f16', 'subgroups', 'timestamp-query'].filter((name) => adapter.features.has(name));
  return { features, fresh, counts, live };
}

const seen = {
  fresh: [NaN, NaN],
  counts: { dispatches: 0, submits: 1, readbacks: 1, readBytes: 8, buffers: 2, bindGroups: 0, shaders: 0 },
  live: { buffers: 1, bytes: 8 },
};

test('lavapipe has float16, subgroups and timestamps', async () => {
  assert.deepEqual(await probe(spy), { ...seen, features: ['shader-f16', 'subgroups', 'timestamp-query'] });
});

test('SwiftShader has no float16', async (t) => {
  const { browser, page } = await openGpuPage();
  t.after(() => browser.close());
  assert.deepEqual(await page.evaluate(probe), { ...seen, features: ['subgroups', 'timestamp-query'] });
});
