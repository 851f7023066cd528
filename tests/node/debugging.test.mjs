import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { addWithExternalData } from './onnx-writer.mjs';
import { countingLoop, failure, floats, networkOf, relu, runtime } from './support.mjs';

test('the callback sees the input and the activation', async () => {
  const net = runtime.createNetwork();
  const input = net.addInputLayer(0, 'Input');
  const activation = net.addActivationLayer({ function: 'relu' }, 'Activation:ReLu');
  const output = net.addOutputLayer(0, 'Output');
  input.outputSlot(0).connect(activation.inputSlot(0));
  activation.outputSlot(0).connect(output.inputSlot(0));
  input.outputSlot(0).setTensorInfo({ shape: [1, 1, 1, 5], type: 'float32' });
  const [before, after] = [floats([1, 1, 1, 5], -2, -1, 0, 1, 2), floats([1, 1, 1, 5], 0, 0, 0, 1, 2)];
  const eventOf = ({ guid, name }, tensor) => ({
    layerGuid: guid,
    layerName: name,
    slotIndex: 0,
    tensorName: name,
    tensor,
  });

  for (const backends of [['CpuRef'], undefined]) {
    const model = await runtime.load(net, { backends, debug: true });
    const events = [];
    model.registerDebugCallback((event) => events.push(event));
    const { Output } = await model.run({ Input: before.data });
    model.registerDebugCallback(null);
    model.runSync({ Input: new Float32Array(5) });
    model.dispose();
    assert.deepEqual(Output, after);
    assert.deepEqual(events, [eventOf(input, before), eventOf(activation, after)]);
  }
});

test('debugging adds a layer after each output, and none when it is off', async () => {
  const net = runtime.createNetwork();
  const input = net.addInputLayer(0, { shape: [2] }, 'InputLayer');
  const bounded = net.addActivationLayer({ function: 'boundedRelu', min: -1, max: 1 }, input, 'ActivationLayer');
  net.addOutputLayer(0, bounded, 'OutputLayer');
  const namesWith = async (debug) => (await runtime.load(net, { debug })).toJSON().layers.map(({ name }) => name);
  assert.deepEqual(await namesWith(true), [
    'InputLayer',
    'DebugLayerAfterInputLayer_0',
    'ActivationLayer',
    'DebugLayerAfterActivationLayer_0',
    'OutputLayer',
  ]);
  assert.deepEqual(await namesWith(false), ['InputLayer', 'ActivationLayer', 'OutputLayer']);
});

/** Layers that would be fused with the convolution. */
const foldable = (factor = 2) =>
  networkOf({ shape: [1, 1, 1, 1] }, (net, x) => {
    const padded = net.addPadLayer({ before: [1], after: [0], axes: [2] }, x, 'pad');
    const conv = net.addConvolutionLayer({}, [padded, floats([1, 1, 1, 1], 3)], 'conv');
    return relu(net, net.addElementwiseBinaryLayer({ operation: 'mul' }, [conv, factor], 'scale'));
  });

const valuesOf = (events) => events.map(({ tensorName, tensor }) => [tensorName, ...tensor.data]);

test('every layer is reported, though it could be fused', async () => {
  for (const backends of [['CpuRef'], undefined]) {
    const model = await runtime.load(foldable(), { backends, debug: true });
    assert.deepEqual(valuesOf(await model.recordTensors({ x: [1] })), [
      ['x', 1],
      ['pad', 0, 1],
      ['conv', 0, 3],
      ['scale', 0, 6],
      ['relu', 0, 6],
    ]);
  }
});

test('a list of names taps those and leaves the rest fused', async () => {
  const model = await runtime.load(foldable(), { debug: ['scale'] });
  assert.deepEqual(valuesOf(await model.recordTensors({ x: [1] })), [['scale', 0, 6]]);
  const { layers } = await model.profile({ x: [1] });
  assert.deepEqual(layers[0].fused.toSorted(), ['pad', 'scale']);
  await assert.rejects(runtime.load(foldable(), { debug: ['scael'] }), failure('invalid-argument', "'scael'"));
});

test('later outputs and each round of a loop are reported', async () => {
  const split = networkOf({ shape: [2] }, (net, x) => net.addSplitLayer({}, x, 'split'));
  const events = await (await runtime.load(split, { debug: ['split'] })).recordTensors({ x: [1, 2] });
  assert.deepEqual(valuesOf(events), [
    ['split', 1],
    ['split:1', 2],
  ]);

  const rounds = await (await runtime.load(countingLoop(), { debug: true })).recordTensors({ x: [0], rounds: 2 });
  assert.deepEqual(
    valuesOf(rounds).filter(([name]) => name === 'step'),
    [
      ['step', 1],
      ['step', 2],
    ],
  );
});

test('what a callback throws rejects that run, and the next one works', async () => {
  const model = await runtime.load(countingLoop(), { debug: true });
  for (const thrown of [new TypeError('mine'), new WebAssembly.RuntimeError('mine'), 'text', undefined]) {
    model.registerDebugCallback(({ layerName }) => {
      if (layerName === 'step') throw thrown;
    });
    await assert.rejects(model.run({ x: [0], rounds: 2 }), (error) => error === thrown);
    model.registerDebugCallback(() => undefined);
    assert.deepEqual((await model.run({ x: [0], rounds: 2 })).y, floats([1], 2));
  }
});

test('a model refuses to run or be disposed inside its own callback', async () => {
  const other = await runtime.load(networkOf({ shape: [1] }));
  for (const model of [
    await load(foldable().serialize(), { debug: ['x'] }),
    await runtime.load(foldable(), { debug: ['x'] }),
  ]) {
    let nested;
    model.registerDebugCallback(() => {
      assert.throws(() => model.runSync({ x: [1] }), failure('invalid-state', 'inside its own run'));
      assert.throws(() => model.dispose(), failure('invalid-state', 'inside its own run'));
      assert.deepEqual(other.runSync({ x: [5] }).y, floats([1], 5));
      nested = assert.rejects(model.run({ x: [1] }), failure('invalid-state', 'inside its own run'));
    });
    assert.deepEqual(model.runSync({ x: [1] }).y.data, Float32Array.of(0, 6));
    assert.equal(await nested.then(() => 'refused'), 'refused');
  }
  const model = await runtime.load(foldable(), { debug: true });
  model.registerDebugCallback(() => runtime.dispose());
  await assert.rejects(model.run({ x: [1] }), failure('invalid-state', 'inside a callback'));
});

test('the first layer to yield infinity is found, without the callback', async () => {
  const model = await runtime.load(foldable(1e30), { debug: true });
  let calls = 0;
  model.registerDebugCallback(() => calls++);
  assert.equal(await model.findNonFinite({ x: [1] }), undefined);
  const { layerName, index, message } = await model.findNonFinite({ x: [1e30] });
  assert.deepEqual([layerName, index, calls], ['scale', 1, 0]);
  assert.equal(message, "output 0 of layer 'scale' at [0, 0, 1, 0] is infinite");
  model.runSync({ x: [1] });
  assert.equal(calls, 5);
  await assert.rejects((await runtime.load(foldable())).findNonFinite({ x: [1] }), failure('invalid-state', "'debug'"));
});

test('the first layer to differ is found, against a model or saved tensors', async () => {
  const model = await runtime.load(foldable(), { debug: true });
  const reference = await load(foldable().serialize(), { backends: ['CpuRef'], debug: true });
  const changed = await runtime.load(foldable(2.1), { debug: true });
  const inputs = { x: [1] };
  assert.equal(await model.findDifference(inputs, reference), undefined);
  assert.equal((await model.findDifference(inputs, changed)).layerName, 'scale');
  assert.equal((await model.findDifference(inputs, await changed.recordTensors(inputs))).layerName, 'scale');
  assert.equal(await model.findDifference(inputs, changed, { relative: 0.1 }), undefined);
  const { message } = await model.findDifference(inputs, { conv: floats([1, 1, 2, 1], 0, 4) });
  assert.equal(message, "output 0 of layer 'conv' at [0, 0, 1, 0] is 3, but should be 4");
  await assert.rejects(model.findDifference(inputs, { cnov: [0] }), failure('invalid-argument', 'no tensor'));
});

test('the profile is data, and a Chrome trace', async () => {
  const net = networkOf({ shape: [2, 3] }, (net, x) =>
    net.addMatMulLayer({}, [x, floats([3, 4], ...Array(12).fill(1))], 'product'),
  );
  const model = await runtime.load(net, { backends: ['CpuRef'] });
  const { layers, chromeTrace } = await model.profile({ x: new Float32Array(6) }, { runs: 3 });
  const [{ startMs, durationMs, layerGuid, ...rest }] = layers;
  assert.equal(layerGuid, model.toJSON().layers.find(({ name }) => name === 'product').guid);
  const bytes = 4 * (6 + 12 + 8);
  assert.deepEqual(rest, { name: 'product', type: 'MatMul', backend: 'CpuRef', fused: [], multiplyAdds: 24, bytes });
  const [event] = JSON.parse(chromeTrace).traceEvents;
  assert.deepEqual([event.name, event.ph, event.args], ['product', 'X', layers[0]]);
  assert.ok(Math.abs(event.ts - 1000 * startMs) + Math.abs(event.dur - 1000 * durationMs) < 1e-6);
});

test("a profile's times are means over its runs", async (t) => {
  let clock = 0;
  const durations = [1, 2, 9, 5];
  const implementation = { infer: (inputs) => inputs, compute: (inputs) => ((clock += durations.shift()), inputs) };
  const model = await runtime.load(
    networkOf({ shape: [1] }, (net, x) => net.addCustomLayer({ name: 'Timed', implementation }, x)),
  );
  t.mock.method(performance, 'now', () => clock);
  const meanOf = async (runs) => (await model.profile({ x: [1] }, { runs })).layers[0].durationMs;
  assert.deepEqual([await meanOf(3), await meanOf(1)], [4, 5]);
});

test('a profile of many short runs lets the event loop turn, and can be aborted', async (t) => {
  const model = await runtime.load(foldable());
  let clock = 0;
  t.mock.method(Date, 'now', () => clock++);
  const controller = new AbortController();
  setImmediate(() => controller.abort());
  await assert.rejects(model.profile({ x: [1] }, { runs: 1000, signal: controller.signal }), failure('aborted'));
  assert.deepEqual(model.runSync({ x: [1] }).y.data, Float32Array.of(0, 6));
});

test('the graph is JSON before and after optimizing', async () => {
  const net = foldable();
  const [x, pad] = net.layers;
  const conv = net.layers.find(({ name }) => name === 'conv');
  assert.deepEqual(JSON.parse(JSON.stringify(net)).layers[1], {
    guid: pad.guid,
    name: 'pad',
    type: 'Pad',
    isAuxiliary: false,
    descriptor: { before: [1], after: [0], axes: [2], mode: 'constant', value: 0 },
    inputs: [{ guid: x.guid, slot: 0 }, null, null, null, null],
    outputs: [{ name: '', type: 'float32', shape: [1, 1, 2, 1] }],
  });
  const { layers } = (await runtime.load(net, { backends: ['CpuRef'] })).toJSON();
  assert.equal(
    layers.some(({ type }) => type === 'Pad'),
    false,
  );
  const { absorbed, origins, isMain, outputs } = layers.find(({ type }) => type === 'Convolution');
  assert.deepEqual({ absorbed, origins, isMain }, { absorbed: ['pad'], origins: [conv.guid, pad.guid], isMain: true });
  assert.deepEqual(outputs[0].origin, { guid: conv.guid, slot: 0, isConverted: false });
});

test('a product that a scale was folded into makes the scaled tensor', async () => {
  const net = networkOf({ shape: [1, 2] }, (net, x) => {
    const product = net.addMatMulLayer({}, [x, floats([2, 1], 0.3, 0.7)], 'product');
    return net.addElementwiseBinaryLayer({ operation: 'mul' }, [product, 3], 'scale');
  });
  const { layers } = (await runtime.load(net)).toJSON();
  const { absorbed, outputs } = layers.find(({ type }) => type === 'MatMul');
  assert.deepEqual(absorbed, ['scale']);
  assert.equal(outputs[0].origin.guid, net.layers.find(({ name }) => name === 'scale').guid);
});

test('each quantized convolution has a row of its own, and makes its own tensor', async () => {
  const kinds = { expand: [8, 1, 1, 8], depthwise: [8, 3, 3, 1], project: [4, 1, 1, 8] };
  const net = networkOf({ shape: [1, 6, 6, 8], type: 'int8' }, (net, x) => {
    for (const [name, shape] of Object.entries(kinds)) {
      const data = Int8Array.from({ length: shape.reduce((a, b) => a * b) }, (_, i) => (i % 7) - 3);
      const weights = net.addDequantizeLayer({}, [net.addConstantLayer({ data, shape }), 0.03]);
      const input = net.addDequantizeLayer({}, [x, 0.1]);
      const sums = net.addConvolutionLayer({ groups: 8 / shape[3] }, [input, weights], name);
      x = net.addQuantizeLayer({ type: 'int8' }, [sums, 0.1], `${name} result`);
    }
    return x;
  });
  const model = await runtime.load(net);
  const { layers: rows } = await model.profile({ x: new Int8Array(288) });
  const products = rows.filter(({ multiplyAdds }) => multiplyAdds > 0);
  assert.deepEqual(
    products.map(({ name, type }) => [name, type]),
    Object.keys(kinds).map((name) => [name, 'Convolution']),
  );
  const { layers } = model.toJSON();
  for (const { name, layerGuid } of products) {
    const { workload } = layers.find(({ guid }) => guid === layerGuid);
    const { origin } = layers.findLast((layer) => layer.workload === workload).outputs[0];
    const written = net.toJSON().layers;
    const made = written.find(({ guid }) => guid === origin.guid);
    // The result, or the Dequantize of it that the next convolution reads.
    const quantize = made.type === 'Dequantize' ? written.find(({ guid }) => guid === made.inputs[0].guid) : made;
    assert.equal(quantize.name, `${name} result`);
  }
});

test('a faulty network can still be shown', () => {
  const net = networkOf({ shape: [2] }, (net, x) => relu(net, net.addSoftmaxLayer({ axis: 5 }, x, 'bad')));
  assert.deepEqual(
    net
      .toJSON()
      .layers.filter(({ error }) => error)
      .map(({ name }) => name),
    ['bad'],
  );
  assert.match(net.toDot(), /bad.*color=red/);
});

test('a name stays text in JSON and DOT', async () => {
  const name = 'a"]; \\N <b>&lt;\n\0é😀';
  const net = networkOf({ shape: [2] }, (net, x) => net.addSoftmaxLayer({}, x, name));
  const [x, softmax] = net.layers;
  for (const graph of [net, await runtime.load(net)]) {
    assert.equal(graph.toJSON().layers[1].name, name);
    assert.ok(graph.toDot().includes(String.raw`${softmax.guid} [label="Softmax\na\"]; \\N <b>&amp;lt;  é😀`));
    assert.ok(graph.toDot().includes(`${x.guid} -> ${softmax.guid} [label="float32 [2]"];`));
  }
});

test('a profile tells the memory of the weights, and of a run with these shapes', async () => {
  const weights = { shape: [64, 32], data: Float32Array.from({ length: 64 * 32 }, (_, i) => i + 1) };
  const net = networkOf({ shape: [-1, 64] }, (net, x) => net.addMatMulLayer({}, [x, weights]));
  const model = await runtime.load(net, { backends: ['CpuRef'] });
  for (const rows of [1000, 10]) {
    const { memory } = await model.profile({ x: new Float32Array(rows * 64) });
    const tensorBytes = 4 * rows * (64 + 32);
    assert.equal(memory.weightBytes, 4 * 64 * 32);
    assert.ok(memory.workingBytes >= tensorBytes && memory.workingBytes < tensorBytes + 512, `${memory.workingBytes}`);
    assert.ok(memory.heapBytes > memory.weightBytes + memory.workingBytes);
  }
});

test("a file's graph tells which operator each layer stands for", async () => {
  const net = await runtime.parse(addWithExternalData('w'), { externalData: { w: new Uint8Array(8) } });
  const named = net.toJSON().layers.filter(({ operator }) => operator);
  assert.deepEqual(
    named.map(({ type, operator }) => [type, operator]),
    [['ElementwiseBinary', 'Add']],
  );
});
