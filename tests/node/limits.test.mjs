// The limits that need a file or a host. tests/kernels/limits_test.cpp has the others.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAll, decode, readCases, runCase } from './onnx-support.mjs';
import { failure, floats, networkOf, runtime } from './support.mjs';

/** The size is announced, and no bytes ever come. */
const promised = (size) => new Response(new ReadableStream(), { headers: { 'content-length': String(size) } });

test('a file of 2 GB is refused before it is read', () =>
  assert.rejects(runtime.load(promised(2 ** 31)), failure('limit-exceeded', 'a file can have at most')));

test('models run at addresses above 2 GB', async () => {
  const ballast = new AbortController();
  // A file that never arrives holds the lower half of the memory, and touches none of it.
  const waiting = runtime.parse(promised(2 ** 31 - 1), { signal: ballast.signal });
  await checkAll(readCases('transformers.py'), (each) => runCase(each));
  ballast.abort();
  await assert.rejects(waiting, failure('aborted'));
});

const sharing = readCases('../tflite/sharing.py', ['ai-edge-litert==2.4.1']);

test('TFLite tensors that have one buffer take its memory once', async () => {
  const file = decode(sharing.find(({ name }) => name === 'weights').model);
  const saved = (await runtime.parse(file)).serialize();
  assert.ok(saved.length < 4 * file.length, `${file.length} bytes became ${saved.length}`);
});

for (const { name, model, words } of sharing.filter((each) => each.words)) {
  test(`a TFLite file that would grow by sharing its ${name.replace('_', ' ')} is refused`, () =>
    assert.rejects(runtime.parse(decode(model)), failure(...words)));
}

test("an empty input's other axes are held to the limit, and take no time", async () => {
  const model = await runtime.load(
    networkOf({ shape: [-1, -1, -1, 1] }, (net, x) => net.addPoolingLayer({ window: [1, 1] }, x)),
    { backends: ['CpuRef'] },
  );
  assert.deepEqual(model.runSync({ x: floats([0, 2 ** 14, 2 ** 14, 1]) }).y.shape, [0, 2 ** 14, 2 ** 14, 1]);
  assert.throws(() => model.runSync({ x: floats([0, 2 ** 20, 2 ** 20, 1]) }), failure('limit-exceeded'));
});

test('weights are not packed while a rank is unknown, and the descriptor unchecked', async () => {
  for (const descriptor of [{ groups: 0 }, { strides: Array(64).fill(1) }]) {
    const model = await runtime.load(
      networkOf({ shape: [1, 2, 1] }, (net, x) => {
        const bias = net.addInputLayer(1, { hasRank: false }, 'bias');
        return net.addConvolutionLayer(descriptor, [x, floats([1, 1, 1], 1), bias]);
      }),
    );
    const [field] = Object.keys(descriptor);
    assert.throws(() => model.runSync({ x: [1, 2], bias: floats([1], 0) }), failure('invalid-input', field));
  }
});

test('the number that stands for an unknown size is refused as a size', async () => {
  const model = await runtime.load(
    networkOf({ shape: [4] }, (net, x) => {
      const shape = net.addInputLayer(1, { shape: [2], type: 'int64' }, 'shape');
      return net.addReduceLayer({}, net.addReshapeLayer({}, [x, shape]));
    }),
  );
  assert.throws(() => model.runSync({ x: [1, 2, 3, 4], shape: [12345n - 2n ** 63n, 8n] }), failure('invalid-input'));
});

test('a shape that depends on values is held to what was declared', async () => {
  const model = await runtime.load(
    networkOf({ shape: [3] }, (net, x) => {
      const found = net.addNonZeroLayer({}, x);
      found.outputSlot(0).setTensorInfo({ shape: [2, 1], type: 'int64' });
      return found;
    }),
  );
  assert.deepEqual(model.runSync({ x: [1, 0, 1] }).y.shape, [2, 1]);
  assert.throws(() => model.runSync({ x: [1, 0, 0] }), failure('invalid-input', '[2, 1]', '[1, 1]'));
});
