// A call takes its arguments as they are at that moment, and refuses those that would do nothing.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { dequantize, load, quantize } from 'weftnn';
import { addWithExternalData } from './onnx-writer.mjs';
import { countingLoop, failure, floats, networkOf, relu } from './support.mjs';

const loop = countingLoop().serialize();
const file = networkOf({ shape: [2] }, relu).serialize();

for (const worker of [false, true]) {
  const where = worker ? 'in a worker' : 'here';

  async function open(t, source, options) {
    const model = await load(source, { ...options, worker });
    t.after(() => model.dispose());
    return model;
  }

  /** Makes later runs wait, until the function that this returns is called. */
  function block(model) {
    const controller = new AbortController();
    model.run({ x: [0], rounds: 2n ** 62n }, { signal: controller.signal }).catch(() => undefined);
    return () => controller.abort();
  }

  test(`queued runs fill the arrays that they were given, ${where}`, async (t) => {
    const model = await open(t, loop);
    const unblock = block(model);
    const arrays = [new Float32Array(1), new Float32Array(1)];
    const options = { outputs: {} };
    const runs = arrays.map((array, i) => {
      options.outputs.y = array;
      return model.run({ x: [0], rounds: i + 1 }, options);
    });
    unblock();
    await Promise.all(runs);
    assert.deepEqual(arrays, [Float32Array.of(1), Float32Array.of(2)]);
  });

  test(`a queued search compares with the tensors and the tolerance that it was given, ${where}`, async (t) => {
    const model = await open(t, loop, { debug: ['loop'] });
    const other = await open(t, loop, { debug: ['loop'] });
    const unblock = block(model);
    const [inputs, tensor, options] = [{ x: [0], rounds: 3 }, floats([1], 3), {}];
    const searches = [{ loop: tensor }, [{ tensorName: 'loop', tensor }], other].map((expected) =>
      model.findDifference(inputs, expected, options),
    );
    tensor.data[0] = 9;
    options.absolute = -1;
    unblock();
    assert.deepEqual(await Promise.all(searches), [undefined, undefined, undefined]);
  });

  test(`a load takes its bytes and its options as they are at the call, ${where}`, async (t) => {
    const [bytes, weights] = [addWithExternalData('w.bin'), Float32Array.of(10, 20)];
    const options = { worker, backends: ['CpuRef'], debug: ['y'], externalData: { 'w.bin': weights } };
    const loading = load(bytes, options);
    for (const each of [bytes, weights, options.backends, options.debug]) each.fill(0);
    options.externalData['w.bin'] = options.threads = null;
    const model = await loading;
    t.after(() => model.dispose());
    assert.deepEqual([model.backends, (await model.run({ x: [1, 2] })).y], [['CpuRef'], floats([2], 11, 22)]);
  });

  test(`large bytes that are taken away during a load fail it, ${where}`, async () => {
    const bytes = new Uint8Array(40 << 20);
    bytes.set(file);
    const loading = load(bytes, { worker });
    structuredClone(bytes, { transfer: [bytes.buffer] });
    await assert.rejects(loading, failure('read-failed', 'transferred'));
  });

  test(`a debug callback that would never be called is refused, ${where}`, async (t) => {
    for (const debug of [undefined, []]) {
      const model = await open(t, file, { debug });
      assert.throws(() => model.registerDebugCallback(() => undefined), failure('invalid-state', "'debug'"));
      model.registerDebugCallback(null);
    }
  });
}

test('an unknown field of a quantization is refused', () => {
  const info = { shape: [1], type: 'int8', quantization: { scales: [1], zeroPoints: [0], axes: 0 } };
  for (const use of [() => networkOf(info), () => quantize([1], info), () => dequantize([1], info)]) {
    assert.throws(use, failure('invalid-argument', "'axes'"));
  }
});
