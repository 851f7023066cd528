import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { collectGarbage, floats, networkOf, relu } from './support.mjs';

/** Returns what `create` does, and a weak reference to the wasm memory that it made. */
async function withMemory(t, create) {
  const { instantiate } = WebAssembly;
  let memory;
  t.after(() => (WebAssembly.instantiate = instantiate));
  WebAssembly.instantiate = async (...args) => {
    const instance = await instantiate(...args);
    memory ??= new WeakRef(Object.values(instance.exports).find((each) => each instanceof WebAssembly.Memory));
    return instance;
  };
  return [await create(), memory];
}

const file = networkOf({ shape: ['n'] }, relu).serialize();

test('memory is flat over many runs, shapes, failures and loads', async (t) => {
  const [runtime, memory] = await withMemory(t, createRuntime);
  const model = await runtime.load(file, { debug: true });
  model.registerDebugCallback(() => undefined);
  const work = async (rounds) => {
    for (let i = 0; i < rounds; i++) {
      model.runSync({ x: new Float32Array(1 + ((i * 7919) % 1000)) });
      assert.throws(() => model.runSync({ x: floats([1, 1], 0) }));
      if (i % 10 === 0) (await runtime.load(file)).dispose();
    }
    return memory.deref().buffer.byteLength;
  };
  assert.equal(await work(1000), await work(15_000));
});

test('unreachable networks and models are freed', async (t) => {
  const [runtime, memory] = await withMemory(t, createRuntime);
  const weights = new Float32Array(1 << 20);
  for (let i = 0; i < 24; i++) {
    const net = runtime.createNetwork();
    net.addOutputLayer(0, weights);
    await runtime.load(net);
    await collectGarbage();
  }
  assert.ok(memory.deref().buffer.byteLength < 8 * weights.byteLength);
});

test('a model gives its memory back when it is disposed, or unreachable', async (t) => {
  const [model, memory] = await withMemory(t, () => load(file));
  const { y } = model.runSync({ x: [1] });
  model.dispose();
  const [, forgotten] = await withMemory(t, async () => void (await load(file)).runSync({ x: [1] }));
  await collectGarbage();
  assert.deepEqual([memory.deref(), forgotten.deref()], [undefined, undefined]);
  assert.deepEqual([y, model.inputs.length], [floats([1], 1), 1]);
});
