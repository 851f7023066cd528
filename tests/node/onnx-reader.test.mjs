import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkDamage, decode, readCases } from './onnx-support.mjs';
import { failure, floats, runtime } from './support.mjs';

const models = Object.fromEntries(readCases('unusual.py').map(({ name, model }) => [name, decode(model)]));

const image = { x: floats([1, 2, 1, 2], 1, 2, 3, 4), c: true };

for (const [name, ...expected] of [
  ['unknownOperators', 'unsupported', 'local.First', 'Second', 'Third'],
  ['unknownAttribute', 'unsupported', 'Relu', 'strength'],
  ['unknownMode', 'unsupported', 'Gelu', 'cubic'],
  ['unknownType', 'unsupported', 'complex64'],
  ['wholeNoise', 'invalid-model', 'RandomUniformLike', 'int32'],
  ['newOpset', 'unsupported', 'opset 99'],
  ['sequenceInput', 'unsupported', "'x'", 'sequences'],
  ['sequenceOutput', 'unsupported', "'y'", 'sequence'],
  ['sequenceForTensor', 'unsupported', 'Add', 'sequence'],
  ['optionalForTensor', 'unsupported', 'Neg', 'optional'],
  ['sequenceOrTensor', 'invalid-model', 'If', 'both a tensor and a sequence'],
  ['sequenceInScan', 'unsupported', 'Scan', 'sequence'],
  ['missingPosition', 'invalid-model', 'SequenceAt', 'no position 2'],
  ['longSequence', 'limit-exceeded', '4096'],
  ['wrongAttributeType', 'invalid-model', 'axis'],
  ['missingTensor', 'invalid-model', 'nowhere'],
  ['cycle', 'invalid-model', "'y'"],
  ['shapeClash', 'invalid-model', 'Add', '[2]', '[3]'],
  ['shortWeights', 'invalid-model', "'w'"],
  ['recursion', 'limit-exceeded', 'nested'],
  ['doublingFunctions', 'limit-exceeded', 'expand'],
  ['hugeSparseWeights', 'limit-exceeded', 'sparse'],
  ['manySparseWeights', 'limit-exceeded', 'sparse'],
  ['deepSparseWeights', 'limit-exceeded', '12 axes'],
]) {
  test(`${name} is refused by name`, () => assert.rejects(runtime.load(models[name]), failure(...expected)));
}

test('a file that is cut short is an invalid model', async () => {
  // The last bytes import a domain that it does not use.
  for (let length = 0; length < models.image.length - 11; length++) {
    await assert.rejects(runtime.load(models.image.subarray(0, length)), failure('invalid-model'), `${length} bytes`);
  }
});

test('a file with any one byte changed runs or gets a coded error', () => checkDamage(models.image, image));

test('external tensors are read from their offsets, and a short file is named', async () => {
  const load = (...weights) =>
    runtime.load(models.externalWeights, {
      externalData: { 'weights.bin': new Uint8Array(Float32Array.from(weights).buffer) },
    });
  assert.deepEqual((await load(2, 3, 10, 20)).runSync({ x: [1, 2] }).y, floats([2], 22, 66));
  await assert.rejects(load(2, 3, 10), failure('invalid-model', 'weights.bin', "'v'"));
});

test("a function's default attribute may be in an external file", async () => {
  const model = await runtime.load(models.externalDefault, {
    externalData: { 'weights.bin': Float32Array.of(0, 0, 10, 20) },
  });
  assert.deepEqual(model.runSync({ x: [1, 2] }).y, floats([2], 11, 22));
});

test('a scale that is an input is checked in each run', async () => {
  const model = await runtime.load(models.givenScale);
  for (const s of [0, -Infinity, NaN, Infinity]) {
    assert.throws(() => model.runSync({ x: [1, 2.2], s }), failure('invalid-input', "'s'", 'scale'));
  }
  assert.deepEqual(model.runSync({ x: [1, 2.2], s: 0.5 }).y, floats([2], 1, 2));
  assert.deepEqual(model.runSync({ x: [-1, -2.2], s: -0.5 }).y, floats([2], -1, -2));
});

test('a branch that a constant rules out is never read', async () => {
  assert.deepEqual((await runtime.load(models.knownCondition)).runSync({ x: [1, 2] }).y, floats([2], -1, -2));
});

test("a branch that doesn't fit the shapes fails only the runs that take it", async () => {
  const model = await runtime.load(models.invalidBranch);
  assert.throws(() => model.runSync({ x: [1, 2], c: true }), failure('invalid-input', 'Squeeze'));
  assert.deepEqual(model.runSync({ x: [1, 2], c: false }).y, floats([2], -1, -2));
});

test('an index out of range fails that run alone', async () => {
  const model = await runtime.load(models.indices);
  const run = (indices) => model.runSync({ x: [1, 2, 3], i: [-1], j: [0], k: [0], ...indices }).y;
  for (const name of ['i', 'j', 'k']) {
    for (const index of [3, -4, 2 ** 32]) {
      assert.throws(() => run({ [name]: [index] }), failure('invalid-input', `index ${index}`));
    }
  }
  assert.deepEqual(run({}), floats([1], 3));
});

test('inputs keep their names and open dimensions, and initializers are not among them', async () => {
  const { inputs } = await runtime.load(models.image);
  assert.deepEqual(
    inputs.map(({ name, bindingId, shape }) => [name, bindingId, shape]),
    [
      ['x', 0, ['batch', 2, 1, 'width']],
      ['c', 1, []],
    ],
  );
});

test("each node is reported under its own name and in the file's layout, in subgraphs too", async () => {
  const record = async (debug) => (await runtime.load(models.image, { debug })).recordTensors(image);
  const events = await record(true);
  assert.deepEqual(
    events.map((event) => event.layerName),
    ['x', 'c', 'convolve', 'same', 'inner', 'y'],
  );
  assert.deepEqual(events[2].tensor, floats([1, 1, 1, 2], 31, 42));
  assert.deepEqual(
    (await record(['sum', 'inner'])).map((event) => event.tensor.data[0]),
    [31, -31],
  );
});
