import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { unknownOperator } from './onnx-writer.mjs';
import { failure, floats, networkOf, relu, runtime } from './support.mjs';

const Scale = {
  infer: ([x]) => [x],
  compute: ([x], { factor }) => [x.data.map((value) => value * factor)],
};

const around = (implementation, attributes) =>
  networkOf({ shape: ['n'] }, (net, x) =>
    relu(net, net.addCustomLayer({ name: 'Mine', implementation, attributes }, x)),
  );

test('a custom operator fills a gap in an imported model, and in its .weft file', async () => {
  const customOperators = { Scale };
  const saved = (await runtime.parse(unknownOperator(), { customOperators })).serialize();
  for (const file of [unknownOperator(), saved]) {
    await assert.rejects(load(file), failure('unsupported', 'Scale'));
    assert.deepEqual((await load(file, { customOperators })).runSync({ x: [1, -2] }).y, floats([2], 3, -6));
  }
});

test('the error lists the operators that are missing, whatever their names', async () => {
  const names = ['a, b', 'c; d'];
  const file = networkOf({ shape: [1] }, (net, x) =>
    names.reduce((last, name) => net.addCustomLayer({ name, implementation: Scale }, last), x),
  ).serialize();
  for (const worker of [false, true]) {
    await assert.rejects(load(file, { worker }), { code: 'unsupported', unsupportedOperators: names });
    await assert.rejects(load(unknownOperator(), { worker }), { unsupportedOperators: ['com.example.Scale'] });
    await assert.rejects(load(file.subarray(1), { worker }), (error) => !('unsupportedOperators' in error));
  }
});

test('it gets its attributes, and may choose its size from the values', async () => {
  const attributes = {
    whole: 1,
    real: 0.5,
    text: 'é',
    wholes: [1, 2n ** 60n],
    reals: [1, 0.5],
    tensor: floats([1], 2),
  };
  const seen = [];
  const implementation = {
    infer: ([x]) => (seen.push(x.shape[0]), [{ shape: [-1] }]),
    compute: ([x], given) => (assert.deepEqual(given, attributes), [x.data.filter((value) => value > 1)]),
  };
  const model = await runtime.load(around(implementation, attributes));
  assert.deepEqual(model.runSync({ x: [1, 2, 3] }).y, floats([2], 2, 3));
  assert.deepEqual(model.runSync({ x: [1, 1, 1] }).y, floats([0]));
  assert.deepEqual([...new Set(seen)], [-1, 3]);
});

test('its faults are reported, and the model goes on working', async () => {
  const mine = new Error('mine');
  const raise = () => {
    throw mine;
  };
  await assert.rejects(runtime.load(around({ ...Scale, infer: raise })), (error) => error === mine);
  await assert.rejects(runtime.load(around({ ...Scale, infer: () => [] })), failure('invalid-network', "'Mine'"));

  let compute;
  const model = await runtime.load(around({ ...Scale, compute: (inputs) => compute(inputs) }));
  const faults = [
    [raise, (error) => error === mine],
    [() => [[1]], failure('invalid-input', 'output 0', '2 elements')],
    [() => [floats([1], 1)], failure('invalid-input', 'output 0', '[2]')],
    [() => [], failure('invalid-argument', '1 outputs')],
    [async (inputs) => inputs, failure('invalid-argument', 'Promise')],
    [() => model.dispose(), failure('invalid-state', 'inside its own run')],
  ];
  for (const [kernel, expected] of faults) {
    compute = kernel;
    await assert.rejects(model.run({ x: [1, 2] }), expected);
  }
  compute = (inputs) => inputs;
  assert.deepEqual(model.runSync({ x: [1, -2] }).y, floats([2], 1, 0));
});

test("a shape function can't edit the network that is being checked", () => {
  const net = around({ ...Scale, infer: () => net.dispose() });
  assert.throws(() => net.check(), failure('invalid-state', 'inside one of its custom operators'));
});
