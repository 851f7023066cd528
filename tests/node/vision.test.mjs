// What the models of onnx/vision.py do beyond agreeing with onnxruntime, which onnx-operators.test.mjs checks.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadCompiled } from './compile/support.mjs';
import { assertClose, decode, readCases, toTensors } from './onnx-support.mjs';
import { failure, networkOf, runtime } from './support.mjs';

const cases = readCases('vision.py');

/** The first case whose name matches, with its first run. */
function find(pattern) {
  const { model, runs } = cases.find(({ name }) => pattern.test(name));
  return { bytes: decode(model), inputs: toTensors(runs[0].inputs), expected: toTensors(runs[0].outputs).y };
}

const shapesOf = (inputs) => Object.fromEntries(Object.entries(inputs).map(([name, { shape }]) => [name, shape]));

/** On each backend of the CPU, and compiled ahead. */
const loadEachWay = async ({ bytes, inputs }) => [
  await runtime.load(bytes),
  await runtime.load(bytes, { backends: ['CpuRef'] }),
  await loadCompiled(bytes, { inputShapes: shapesOf(inputs) }),
];

test('RoiAlign refuses an image that is not in the batch, and ends on any box', async () => {
  const aligning = find(/RoiAlign.*"avg", sampling_ratio = 0/);
  const { inputs, expected } = aligning;
  const withData = (name, data) => ({ ...inputs, [name]: { ...inputs[name], data } });
  for (const model of await loadEachWay(aligning)) {
    for (const index of [2n, -1n]) {
      assert.throws(
        () => model.runSync(withData('images', inputs.images.data.with(3, index))),
        failure('invalid-input', `the index ${index} is out of range`),
      );
    }
    for (const edge of [1e9, 3e38, Infinity, NaN]) {
      const huge = inputs.boxes.data.map((_, i) => (i % 4 < 2 ? -edge : edge));
      assert.ok(model.runSync(withData('boxes', huge)).y.data.every((value) => Math.abs(value) < 1e-9));
    }
    assertClose(model.runSync(inputs).y, expected, 'y');
  }
});

test('RoiAlign has limits', async () => {
  const align = (descriptor, shape) =>
    networkOf({ shape }, (net, x) =>
      net.addRoiAlignLayer(descriptor, [
        x,
        net.addInputLayer(1, { shape: [1, 4] }),
        net.addInputLayer(2, { shape: [1], type: 'int32' }),
      ]),
    );
  await assert.rejects(runtime.load(align({ samples: 257 }, [1, 2, 2, 1])), failure('limit-exceeded', '256'));
  await assert.rejects(runtime.load(align({}, [1, 1, 2 ** 20 + 1, 1])), failure('limit-exceeded', '1048576'));
});

test('DeformConv refuses offsets that are not of the size of its output', async () => {
  const { bytes, inputs } = find(/DeformConv<group = 1, offset_group = 1.*\(1, 72, 1, 2\)/);
  const model = await runtime.load(bytes);
  const x = { ...inputs.x, shape: [1, 72, 2, 8] };
  assert.throws(() => model.runSync({ ...inputs, x }), failure('invalid-input', 'the offsets must be'));
});

test('DeformConv has kernels for all its work, and compiles ahead', async () => {
  const deforming = find(/DeformConv<group = 2, offset_group = 4/);
  const models = await loadEachWay(deforming);
  for (const model of models) assertClose(model.runSync(deforming.inputs).y, deforming.expected, 'y');
  const { layers } = await models[0].profile(deforming.inputs, { runs: 1 });
  const heavy = layers.filter(({ type }) => type === 'GridSample' || type === 'Convolution');
  assert.ok(heavy.length > 2 && heavy.every(({ backend }) => backend === 'CpuAcc'));
});

test("a scatter that repeats each row's index moves whole rows", async () => {
  const { layers } = (await runtime.load(find(/ScatterElements/).bytes)).toJSON();
  assert.equal(layers.find(({ type }) => type === 'Scatter').descriptor.indexing, 'coordinates');
  assert.ok(!layers.some(({ type }) => type === 'Broadcast'));
});
