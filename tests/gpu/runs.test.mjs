// What a run asks of the GPU. GpuAcc is the only backend here, so nothing can pass by falling back.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { converse } from '../node/conversation.mjs';
import { decoder, dice, FORMS, STATE } from '../node/decoders.mjs';
import { assertClose, assertWithin } from '../node/onnx-support.mjs';
import { networkOf, runtime } from '../node/support.mjs';
import { spy } from './lavapipe.mjs';
import { imageNetwork, noise, tokens, transformer, VOCABULARY } from './networks.mjs';

const ON_GPU = { backends: ['GpuAcc'] };
const NOTHING_NEW = { buffers: 0, bindGroups: 0, shaders: 0 };

const assertHas = (counts, expected) => assert.deepEqual(counts, { ...counts, ...expected });

/** A model on the GPU, whose `check` runs it and holds it to the CPU, and resolves to the spy's counts. */
async function loadBoth(t, net, options = {}, host = runtime) {
  const [model, reference] = [await host.load(net, { ...options, ...ON_GPU }), await runtime.load(net, options)];
  t.after(() => [model, reference].forEach((each) => each.dispose()));
  async function check(inputs) {
    let results;
    const counts = await spy.count(async () => (results = await model.run(inputs)));
    for (const [name, expected] of Object.entries(reference.runSync(inputs)))
      assertClose(results[name], expected, name);
    return counts;
  }
  return { model, reference, check };
}

async function runtimeOnDevice(t, requiredFeatures = []) {
  const gpu = await (await navigator.gpu.requestAdapter()).requestDevice({ requiredFeatures });
  t.after(() => gpu.destroy());
  return createRuntime({ gpu });
}

const picture = (height = 24, width = 20) => ({ image: noise([1, height, width, 3]) });
const MODELS = {
  'an image network': [imageNetwork(24, 20).serialize(), picture],
  'a transformer': [transformer({ hasCache: false }).serialize(), () => ({ ids: tokens(9) })],
};

for (const [title, [net, inputs]] of Object.entries(MODELS)) {
  test(`a warm run of ${title} takes one submit, one readback and no new object`, async (t) => {
    const { check } = await loadBoth(t, net);
    await check(inputs());
    assertHas(await check(inputs()), { submits: 1, readbacks: 1, ...NOTHING_NEW });
  });

  for (const features of [[], ['subgroups'], ['shader-f16'], ['timestamp-query']]) {
    test(`${title} runs and is timed within default limits, with ${features[0] ?? 'no optional feature'}`, async (t) => {
      const { model, check } = await loadBoth(t, net, {}, await runtimeOnDevice(t, features));
      await check(inputs());
      const { layers } = await model.profile(inputs(), { runs: 1 });
      assert.ok(
        layers.length > 3 && layers.every(({ backend, durationMs }) => backend === 'GpuAcc' && durationMs >= 0),
      );
    });
  }
}

test('a new length compiles nothing', async (t) => {
  const { check } = await loadBoth(t, transformer({ hasCache: false }));
  await check({ ids: tokens(5) });
  for (const count of [1, 64, 2, 131, 8]) assertHas(await check({ ids: tokens(count) }), { shaders: 0, submits: 1 });
});

test('a new size of image compiles nothing', async (t) => {
  const { check } = await loadBoth(t, imageNetwork('height', 'width'));
  await check(picture(16, 16));
  for (const size of [
    [4, 4],
    [33, 7],
    [64, 90],
  ])
    assertHas(await check(picture(...size)), { shaders: 0, submits: 1 });
});

test("a decoder's step reads back only its logits, and seldom makes a buffer", async (t) => {
  const { check } = await loadBoth(t, transformer({ hasCache: true }), { state: 'auto' });
  await check({ ids: tokens(7) });
  await check({ ids: tokens(1) });
  // Four words tell whether an index was out of range.
  const step = { submits: 1, readbacks: 1, readBytes: 4 * VOCABULARY + 16, shaders: 0 };
  let stepsWithBuffers = 0;
  for (let i = 0; i < 150; i++) {
    const counts = await check({ ids: tokens(1) });
    assertHas(counts, step);
    stepsWithBuffers += counts.buffers > 0;
  }
  assert.ok(stepsWithBuffers <= 20, `${stepsWithBuffers} steps made buffers`);
});

for (const [seed, form] of Object.keys(FORMS).entries()) {
  test(`state and handles on the GPU go as they do by hand on the CPU, with ${form}`, async (t) => {
    const model = await runtime.load(decoder(form), { state: STATE, backends: ['GpuAcc', 'CpuAcc', 'CpuRef'] });
    const byHand = await runtime.load(decoder(form));
    t.after(() => [model, byHand].forEach((each) => each.dispose()));
    // One form keeps a total of all its caches' sums. That runs to thousands and cancels, and the GPU adds in another order.
    const assertSame = (actual, { data, shape }, name) =>
      form.includes('other layers')
        ? assertWithin(actual, { type: 'float32', data, shape }, 0.05 + 1e-5 * Math.abs(data[0] ?? 0), name)
        : assertClose(actual, { type: 'float32', data, shape }, name);
    const { dispatches } = await spy.count(() => converse(model, byHand, dice(seed), 100, assertSame));
    assert.ok(dispatches > 100 && model.backends.includes('GpuAcc'), model.backendsReason);
  });
}

test("a box's image that is out of range is the same error as on the CPU", async (t) => {
  const net = networkOf({ shape: [2, 3, 3, 4] }, (net, x) =>
    net.addRoiAlignLayer({}, [x, noise([1, 4]), net.addInputLayer(1, { shape: [1], type: 'int64' }, 'images')]),
  );
  const { model, reference, check } = await loadBoth(t, net);
  const x = noise([2, 3, 3, 4]);
  for (const images of [[2], [-1]]) {
    const { code, message } = await reference.run({ x, images }).catch((error) => error);
    assert.equal(code, 'invalid-input');
    await assert.rejects(model.run({ x, images }), { code, message });
  }
  await check({ x, images: [1] });
});

const INDEXERS = {
  Gather: (net, x, indices) => net.addGatherLayer({}, [x, indices], 'pick'),
  GatherNd: (net, x, indices) => net.addGatherNdLayer({}, [x, indices], 'pick'),
  Scatter: (net, x, indices) => net.addScatterLayer({}, [x, indices, noise([2, 3])], 'put'),
};

for (const [type, add] of Object.entries(INDEXERS)) {
  test(`an index out of range in ${type} is the same error as on the CPU, and the next run works`, async (t) => {
    const net = networkOf({ shape: [5, 3] }, (net, x) =>
      add(net, x, net.addInputLayer(1, { shape: [2, 1], type: 'int64' }, 'indices')),
    );
    const { model, reference, check } = await loadBoth(t, net);
    for (const index of [5, -6, 2 ** 31 - 2, 2 ** 32, -(2 ** 40)]) {
      const inputs = { x: noise([5, 3]), indices: [0, index] };
      const { code, message } = await reference.run(inputs).catch((error) => error);
      assert.equal(code, 'invalid-input');
      // The GPU holds an index in 32 bits, so it can't name a larger one.
      await assert.rejects(model.run(inputs), Math.abs(index) < 2 ** 31 ? { code, message } : { code });
      await check({ x: noise([5, 3]), indices: [4, -5] });
    }
  });
}

test('inputs, results and weights may be larger than a binding', async (t) => {
  const host = await runtimeOnDevice(t);
  const [rows, width] = [2 ** 16 + 24, 512];
  const table = noise([rows, width]);
  const net = runtime.createNetwork();
  const embeddings = net.addConstantLayer(table);
  const hidden = net.addGatherLayer({}, [embeddings, net.addInputLayer(0, { shape: [3], type: 'int32' }, 'ids')]);
  net.addOutputLayer(0, net.addMatMulLayer({ transposeB: true }, [hidden, embeddings]), 'logits');
  const tied = await loadBoth(t, net.serialize(), {}, host);
  net.dispose();
  assert.ok(table.data.byteLength > tied.model.gpu.limits.maxStorageBufferBindingSize);
  await tied.check({ ids: [0, 2 ** 16 - 1, rows - 1] });

  const reverse = { starts: [-1], ends: [-rows - 1], steps: [-1] };
  const reversing = networkOf({ shape: table.shape }, (net, x) => net.addSliceLayer(reverse, x));
  const { y } = await (await host.load(reversing.serialize(), ON_GPU)).run({ x: table });
  const row = ({ data }, i) => Buffer.from(data.buffer, 4 * width * i, 4 * width);
  for (let i = 0; i < rows; i++) assert.ok(row(y, i).equals(row(table, rows - 1 - i)), `row ${i}`);
  host.dispose();
});

test("the GPU's memory is flat over 1,000 runs of any lengths", async (t) => {
  const { model } = await loadBoth(t, transformer({ hasCache: true }), { state: 'auto' });
  const roll = dice(0);
  const mostBytes = [0, 0];
  for (let run = 0; run < 1000; run++) {
    if (run % 20 === 0) model.resetState();
    await model.run({ ids: tokens(run % 20 === 0 ? 40 - (run > 0 ? roll(40) : 0) : 1) });
    mostBytes[run < 200 ? 0 : 1] = Math.max(mostBytes[run < 200 ? 0 : 1], spy.live().bytes);
  }
  assert.ok(mostBytes[0] > 0 && mostBytes[1] <= 1.25 * mostBytes[0], `it went from ${mostBytes.join(' to ')} bytes`);
});

test('each of 100 loads frees all that it took', async () => {
  const before = spy.live();
  const net = networkOf({ shape: [4, 8] }, (net, x) => net.addMatMulLayer({}, [x, noise([8, 8])])).serialize();
  for (let i = 0; i < 100; i++) {
    const model = await (i % 10 === 0 ? load(net, ON_GPU) : runtime.load(net, ON_GPU));
    await model.run({ x: noise([4, 8]) });
    assert.ok(spy.live().bytes > before.bytes);
    model.dispose();
    assert.deepEqual(spy.live(), before);
  }
});
