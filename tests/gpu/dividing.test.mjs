// Which layers go to the GPU, which of them share a dispatch, and how often the CPU waits for them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertClose } from '../node/onnx-support.mjs';
import { runtime } from '../node/support.mjs';
import { spy } from './lavapipe.mjs';
import { noise } from './networks.mjs';

const SHAPE = [1, 6, 5, 8];

/** `build` is given the input and returns the outputs. The results are held to CpuRef's. */
async function run(t, build, { declared = SHAPE, shapes = [SHAPE] } = {}) {
  const net = runtime.createNetwork();
  const outputs = build(net, net.addInputLayer(0, { shape: declared }, 'x'));
  outputs.forEach((output, id) => net.addOutputLayer(id, output, `y${id}`));
  const model = await runtime.load(net, { backends: ['GpuAcc', 'CpuAcc', 'CpuRef'] });
  const reference = await runtime.load(net, { backends: ['CpuRef'] });
  t.after(() => [model, reference].forEach((each) => each.dispose()));
  const counts = [];
  for (const shape of shapes) {
    const x = noise(shape);
    let results;
    counts.push(await spy.count(async () => (results = await model.run({ x }))));
    for (const [name, expected] of Object.entries(reference.runSync({ x }))) assertClose(results[name], expected, name);
  }
  assert.equal(model.backendsReason, undefined);
  const backendOf = (name) => model.toJSON().layers.find((l) => l.name === name && l.type !== 'MemCopy').backend;
  return { ...counts[0], counts, backendOf };
}

const pointwise = (net, x, outputs = 8) => net.addConvolutionLayer({}, [x, noise([outputs, 1, 1, 8])]);
const tanh = (net, x, name) => net.addActivationLayer({ function: 'tanh' }, x, name);
const transpose = (net, x, permutation) => net.addTransposeLayer({ permutation }, x);
/** The GPU has no float64. */
const throughCpu = (net, x) =>
  net.addCastLayer({}, net.addElementwiseUnaryLayer({ operation: 'sin' }, net.addCastLayer({ type: 'float64' }, x)));

test('a depthwise convolution, the pointwise one after it and a pooled, padded shortcut are one dispatch', async (t) => {
  const { dispatches } = await run(t, (net, x) => {
    const strided = { strides: [2, 2], padding: 'same' };
    const depthwise = net.addConvolutionLayer({ groups: 8, ...strided }, [x, noise([8, 3, 3, 1])]);
    const pooled = net.addPoolingLayer({ window: [2, 2], ...strided }, x);
    const shortcut = net.addPadLayer({ after: [4], axes: [3] }, pooled);
    return [tanh(net, net.addElementwiseBinaryLayer({}, [pointwise(net, tanh(net, depthwise), 12), shortcut]))];
  });
  assert.equal(dispatches, 1);
});

for (const [permutation, outputs] of [
  [[0, 3, 1, 2], 8],
  [[0, 3, 1, 2], 3],
  [[0, 2, 1, 3], 8],
]) {
  test(`a product with ${outputs} columns stores its results in the order ${permutation}`, async (t) => {
    const build = (net, x) => {
      const turned = transpose(net, pointwise(net, x, outputs), permutation);
      return [tanh(net, net.addReshapeLayer({ shape: [-1, outputs] }, turned))];
    };
    const { counts } = await run(t, build, { declared: [1, 'h', 'w', 8], shapes: [SHAPE, [1, 7, 12, 8]] });
    assert.deepEqual(
      counts.map(({ dispatches, shaders }) => [dispatches, shaders]),
      [
        [1, 1],
        [1, 0],
      ],
    );
  });
}

test("a head's result is stored if it is read in two orders", async (t) => {
  const shape = [1, 5, 5, 8];
  const build = (net, x) => {
    const product = pointwise(net, x);
    return [net.addElementwiseBinaryLayer({ operation: 'sub' }, [product, transpose(net, product, [0, 2, 1, 3])])];
  };
  assert.equal((await run(t, build, { declared: shape, shapes: [shape] })).dispatches, 2);
});

test("a chain that turns out to repeat a head's result runs after it", async (t) => {
  const build = (net, x) => [
    net.addElementwiseBinaryLayer({ operation: 'maximum' }, [pointwise(net, x), noise(SHAPE)]),
  ];
  const { counts } = await run(t, build, { declared: [1, 'h', 5, 8], shapes: [SHAPE, [1, 1, 5, 8], SHAPE] });
  assert.deepEqual(
    counts.map(({ dispatches }) => dispatches),
    [1, 2, 1],
  );
});

test('layers that differ only in their numbers share a pipeline', async (t) => {
  const { dispatches, shaders } = await run(t, (net, x) => {
    const scaled = (y, scale) => net.addElementwiseBinaryLayer({ operation: 'mul' }, [y, noise([1], scale)]);
    return [0.3, 0.7, 1.1].map((scale) => scaled(tanh(net, pointwise(net, x)), scale));
  });
  assert.deepEqual([dispatches, shaders], [3, 1]);
});

test('branches that each visit the CPU share one trip there', async (t) => {
  const { submits, readbacks } = await run(t, (net, x) =>
    [0, 1, 2].map(() => pointwise(net, throughCpu(net, pointwise(net, x)))),
  );
  assert.deepEqual([submits, readbacks], [2, 2]);
});

test('light layers before and after the work of the CPU stay there', async (t) => {
  const { readbacks, backendOf } = await run(t, (net, x) => {
    const product = pointwise(net, throughCpu(net, tanh(net, x, 'before')));
    return [tanh(net, throughCpu(net, tanh(net, product, 'between')), 'after')];
  });
  assert.deepEqual(['before', 'between', 'after'].map(backendOf), ['CpuAcc', 'GpuAcc', 'CpuAcc']);
  assert.equal(readbacks, 1);
});
