import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { failure, floats, networkOf, relu, runtime } from './support.mjs';

const shapeAfter = (shape, body) => networkOf({ shape }, body).layers.at(-1).inputSlot().connection.tensorInfo.shape;

test('a small CNN in the short form', async () => {
  const net = networkOf({ shape: [1, 3, 3, 1] }, (net, x) => {
    const ones = floats([1, 2, 2, 1], 1, 1, 1, 1);
    const sums = net.addConvolutionLayer({}, [x, ones, Float32Array.of(-20)], 'conv');
    const pooled = net.addPoolingLayer({ function: 'average', window: [2, 2] }, relu(net, sums));
    return net.addFullyConnectedLayer({}, [pooled, floats([2, 1], 1, -2)]);
  });
  // The windows sum to 12, 16, 24 and 28, which the bias and the ReLU make 0, 0, 4 and 8.
  for (const backends of [undefined, ['CpuRef']]) {
    const model = await runtime.load(net, { backends });
    assert.deepEqual(model.runSync({ x: [1, 2, 3, 4, 5, 6, 7, 8, 9] }).y, floats([1, 2], 3, -6));
  }
});

test('shapes are inferred', () => {
  assert.deepEqual(
    shapeAfter([1, 1, 4, 4], (net, x) => net.addPermuteLayer({ mapping: [0, 2, 3, 1] }, x)),
    [1, 4, 1, 4],
  );
  assert.deepEqual(
    shapeAfter([4, 3, 2], (net, x) => net.addReduceLayer({ operation: 'mean', axes: [0, 1] }, x)),
    [2],
  );
  assert.deepEqual(
    shapeAfter([6], (net, x) => net.addSplitLayer({ sizes: [2, 4] }, x).outputSlot(1)),
    [4],
  );
});

test('a shape can be read while the rest is unfinished, and follows edits', () => {
  const net = runtime.createNetwork();
  const x = net.addInputLayer(0, { shape: [2] });
  const unfinished = net.addSoftmaxLayer({}, 'unfinished');
  const joined = net.addConcatLayer({}, [relu(net, x), x]);
  const slot = relu(net, joined).outputSlot();
  assert.deepEqual(slot.tensorInfo, { type: 'float32', shape: [4] });
  x.outputSlot().setTensorInfo({ shape: [3] });
  assert.deepEqual(slot.tensorInfo.shape, [6]);
  x.outputSlot().connect(joined.inputSlot(2));
  assert.deepEqual(slot.tensorInfo.shape, [9]);
  assert.throws(() => unfinished.outputSlot().tensorInfo, failure('invalid-network', "'unfinished'"));
});

test('a diamond runs every layer on the backend that was asked for', async () => {
  const net = networkOf({ shape: [3, 5] }, (net, x) => {
    const norm = net.addNormalizationLayer({}, x, 'a');
    const gate = net.addActivationLayer({}, norm, 'b');
    return net.addSoftmaxLayer({}, net.addElementwiseBinaryLayer({ operation: 'mul' }, [gate, norm], 'c'), 'd');
  });
  const model = await runtime.load(net, { backends: ['CpuRef'] });
  const { layers } = await model.profile({ x: new Float32Array(15) });
  assert.deepEqual(layers.flatMap(({ name, fused }) => [name, ...fused]).sort(), ['a', 'b', 'c', 'd']);
  assert.deepEqual(new Set(model.toJSON().layers.map(({ backend }) => backend)), new Set(['CpuRef']));
});

test('a parsed network can be walked, edited and saved', async () => {
  const net = await runtime.parse(networkOf({ shape: [2] }, relu).serialize());
  const [input, activation, output] = net.layers;
  assert.deepEqual(
    net.layers.map(({ type, name }) => `${type} ${name}`),
    ['Input x', 'Activation relu', 'Output y'],
  );
  assert.deepEqual(activation.descriptor, { function: 'relu', alpha: null, beta: null, min: 0, max: Infinity });
  assert.equal(activation.inputSlots[0].connection, input.outputSlots[0]);
  assert.equal(activation.outputSlot().connections[0].layer, output);
  const before = await runtime.load(net);

  const scale = net.addActivationLayer({ function: 'linear', alpha: 10 });
  input.outputSlot().moveConnectionsTo(scale.outputSlot());
  input.outputSlot().connect(scale.inputSlot());
  net.addOutputLayer(1, scale, 'scaled');
  activation.updateDescriptor({ function: 'boundedRelu', max: 6 });
  output.name = 'clamped';

  const x = [-1, 1];
  const expected = { clamped: floats([2], 0, 6), scaled: floats([2], -10, 10) };
  assert.deepEqual((await load(net.serialize())).runSync({ x }), expected);
  net.removeLayer(output);
  assert.throws(() => output.name, failure('invalid-state', 'removed'));
  assert.deepEqual((await runtime.load(net)).runSync({ x }), { scaled: expected.scaled });
  net.dispose();
  assert.throws(() => input.name, failure('invalid-state', 'disposed'));
  assert.deepEqual(before.runSync({ x }).y, floats([2], 0, 1));
});

test('every add method builds a layer whose descriptor can be given back', async () => {
  const net = runtime.createNetwork();
  const adders = Object.getOwnPropertyNames(Object.getPrototypeOf(Object.getPrototypeOf(net)));
  const types = adders.flatMap((name) => /^add(\w+)Layer$/.exec(name)?.[1] ?? []);
  assert.ok(types.includes('Convolution') && types.includes('Loop'));
  for (const type of types) {
    const layer = net[`add${type}Layer`]({}, type);
    assert.equal(layer.type, type);
    assert.deepEqual(net.addLayer(type, layer.descriptor).descriptor, layer.descriptor);
  }
  const slice = net.addSliceLayer({ starts: [-1], ends: [2n ** 63n - 1n] });
  assert.deepEqual(slice.descriptor, { starts: [-1], ends: [2n ** 63n - 1n], axes: [], steps: [] });
  assert.deepEqual(net.addConstantLayer({ data: [1, 2], shape: [2, 1] }).descriptor.value, floats([2, 1], 1, 2));
});

test('subgraphs are built, read back and saved', async () => {
  const unary = (operation) => networkOf({ shape: [1] }, (net, x) => net.addElementwiseUnaryLayer({ operation }, x));
  const thenBranch = unary('neg');
  const net = networkOf({ shape: [1] }, (net, x) => {
    const flag = net.addInputLayer(1, { shape: [], type: 'bool' }, 'flag');
    return net.addIfLayer({ thenBranch, elseBranch: unary('square') }, [flag, x]);
  });
  thenBranch.layers[1].updateDescriptor({ operation: 'abs' });
  assert.equal(net.layers[2].descriptor.thenBranch.layers[1].descriptor.operation, 'neg');
  const model = await load(net.serialize());
  assert.deepEqual(
    [true, false].map((flag) => model.runSync({ x: [3], flag }).y.data[0]),
    [-3, 9],
  );
  assert.equal(model.toJSON().layers.find(({ type }) => type === 'If').descriptor.elseBranch.layers.length, 3);

  const nestForever = () => {
    for (let body = thenBranch; ;) {
      const outer = runtime.createNetwork();
      outer.addLoopLayer({ body });
      body = outer;
    }
  };
  assert.throws(nestForever, failure('limit-exceeded', 'nested'));
});

test('a faulty network gets an error that names the layer', async () => {
  const faults = {
    'is in a cycle': (net, x) => {
      const add = net.addElementwiseBinaryLayer({}, x, 'culprit');
      relu(net, add).outputSlot().connect(add.inputSlot(1));
      return add;
    },
    'is not connected': (net) => net.addSoftmaxLayer({}, 'culprit'),
    'binding id 0': (net) => net.addInputLayer(0, { shape: [1] }, 'culprit'),
    'needs a tensor info': (net) => net.addInputLayer(1, 'culprit'),
    '[3]': (net, x) => net.addElementwiseBinaryLayer({}, [x, new Float32Array(3)], 'culprit'),
    'is declared as': (net, x) => {
      const softmax = net.addSoftmaxLayer({}, x, 'culprit');
      softmax.outputSlot().setTensorInfo({ shape: [5] });
      return softmax;
    },
  };
  for (const [part, body] of Object.entries(faults)) {
    const net = networkOf({ shape: [2] }, body);
    assert.throws(() => net.check(), failure('invalid-network', "'culprit'", part));
    await assert.rejects(runtime.load(net), failure('invalid-network', "'culprit'", part));
  }
});

test('a bad call is refused by name, and leaves the network as it was', async () => {
  const net = networkOf({ shape: [2] }, relu);
  const [x, activation] = net.layers;
  const stranger = networkOf({ shape: [2] }).layers[0];
  const foreign = (await createRuntime()).createNetwork();
  const before = net.serialize();
  const calls = [
    [() => x.outputSlot().connect(activation.inputSlot()), "'relu'", 'already connected'],
    [() => x.outputSlot().connect(activation), 'an input slot'],
    [() => net.addSoftmaxLayer({ axes: 1 }, x, 'soft'), "'soft'", "'axes'", 'axis'],
    [() => net.addSoftmaxLayer({ axis: 0.5 }), "'axis'", '0.5'],
    [() => net.addSoftmaxLayer('soft'), 'descriptor', "'soft'"],
    [() => net.addActivationLayer({ function: 'ReLu' }), "'ReLu'", 'relu'],
    [() => net.addSoftmaxLayer({}, [x, 1]), 'no input slot 1'],
    [() => net.addSoftmaxLayer({}, stranger), 'another network'],
    [() => net.addIfLayer({ thenBranch: foreign }), 'another runtime'],
    [() => net.addLayer('Conv2d'), "'Conv2d'"],
    [() => net.addInputLayer(1, { shape: [-2] }), '-2'],
    [() => net.addInputLayer(1, { shape: [1], type: 'float' }), "'float'"],
    [() => net.addInputLayer(1, { shape: [1], dtype: 'int32' }), "'dtype'"],
    [() => net.addConstantLayer(floats([3], 1, 2)), '3 elements'],
    [() => activation.updateDescriptor({ max: 1, min: 'low' }), "'min'", "'low'"],
    [() => activation.outputSlot(1), 'no output slot 1'],
    [() => activation.inputSlot(-1), '-1'],
  ];
  for (const [call, ...parts] of calls) assert.throws(call, failure('invalid-argument', ...parts));
  await assert.rejects(runtime.load(net, { backends: ['Npu'] }), failure('invalid-argument', "'Npu'"));
  assert.deepEqual(net.serialize(), before);
});

test('one runtime holds several models, and unloads each', async () => {
  const own = await createRuntime();
  const [first, second] = await Promise.all([2, 3].map((size) => own.load(networkOf({ shape: [size] }).serialize())));
  assert.throws(() => runtime.unload(first), failure('invalid-argument'));
  own.unload(first);
  assert.throws(() => first.runSync({ x: [1, 2] }), failure('invalid-state', 'disposed'));
  assert.deepEqual(second.runSync({ x: [1, 2, 3] }).y, floats([3], 1, 2, 3));
  own.dispose();
  assert.throws(() => second.runSync({ x: [1, 2, 3] }), failure('invalid-state', 'disposed'));
  second.dispose();
});

test('a chain of 10,000 layers loads, also from a file', async () => {
  const net = networkOf({ shape: [1] }, (net, x) =>
    Array.from({ length: 10_000 }).reduce((last) => net.addElementwiseBinaryLayer({}, [last, 1]), x),
  );
  for (const source of [net, net.serialize()]) {
    assert.deepEqual((await runtime.load(source)).runSync({ x: [0] }).y, floats([1], 10_000));
  }
});
