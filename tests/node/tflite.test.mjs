import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAll, checkDamage, decode, readCases, runCase, runFolded } from './onnx-support.mjs';
import { failure, floats, runtime } from './support.mjs';

const all = readCases('../tflite/against_litert.py', ['ai-edge-litert==2.4.1']);
const cases = all.filter(({ runs }) => runs.length > 0);
const models = Object.fromEntries(all.map(({ name, model }) => [name, decode(model)]));

/** The small model gives relu(5 - 2 * x), as a list. */
const image = { t0: [1, 2, 3, 4] };

for (const [title, options] of [
  ['on the default backends'],
  ['on CpuRef alone', { backends: ['CpuRef'] }],
  ['with every tensor watched', { debug: true }],
]) {
  test(`operators agree with LiteRT ${title}`, async () => {
    assert.ok(cases.length > 250);
    await checkAll(cases, (each) => runCase(each, options));
  });
}

test('operators agree with LiteRT when they are folded at load', () => checkAll(cases, runFolded));

for (const [name, ...expected] of [
  ['unknownOperators', 'unsupported', 'Mine', 'LSH_PROJECTION', 'SKIP_GRAM'],
  ['negativeIndex', 'invalid-model', 'GATHER', 'negative index'],
  ['shortWeights', 'invalid-model', "'t1'", '4 bytes'],
  ['shapeClash', 'invalid-model', 'RESHAPE', '[1, 3, 2, 1]'],
]) {
  test(`${name} is refused by name`, () => assert.rejects(runtime.load(models[name]), failure(...expected)));
}

test("the schema's other operators are refused by name", async () => {
  const lacking = all.filter(({ name }) => name.startsWith('lacking '));
  assert.ok(lacking.length > 40);
  await checkAll(lacking, ({ name }) =>
    assert.rejects(runtime.load(models[name]), failure('unsupported', name.replace('lacking ', ''))),
  );
});

test('an index that is negative or past the end fails that run alone', async () => {
  for (const name of ['GATHER', 'GATHER_ND', 'SLICE']) {
    const model = await runtime.load(models[`indexed ${name}`]);
    const run = (index) => Object.values(model.runSync({ [model.inputs[0].name]: [index] }))[0];
    for (const index of [-1, 3]) assert.throws(() => run(index), failure('invalid-input', 'out of range'));
    assert.equal(run(2).data.length, 1);
  }
});

test('a SLICE past the end of an open axis fails that run alone', async () => {
  const model = await runtime.load(models.openSlice, { inputShapes: { t0: [-1] } });
  assert.throws(() => model.runSync({ t0: [1, 2] }), failure('invalid-input', 'out of range'));
  assert.deepEqual(model.runSync({ t0: [1, 2, 3] }).t3, floats([2], 2, 3));
});

test('a file that is cut short is an invalid model', async () => {
  // The last few bytes only pad.
  for (let length = 0; length < models.small.length - 3; length++) {
    await assert.rejects(runtime.load(models.small.subarray(0, length)), failure('invalid-model'), `${length} bytes`);
  }
});

test('a file with any one byte changed runs or gets a coded error', () => checkDamage(models.small, image));

test('each operator is reported under the name of its tensor, after its fused activation', async () => {
  const model = await runtime.load(models.small, { debug: true });
  assert.deepEqual(
    [...model.inputs, ...model.outputs].map(({ name, bindingId }) => [name, bindingId]),
    [
      ['t0', 0],
      ['t5', 0],
    ],
  );
  const events = await model.recordTensors(image);
  assert.deepEqual(
    events.map((event) => event.layerName),
    ['t0', 't3', 't5'],
  );
  assert.deepEqual(events[1].tensor, floats([1, 2, 2, 1], 3, 1, 0, 0));
});

test('a custom operator gets its options as bytes', async () => {
  const Mine = { infer: ([x]) => [x], compute: ([x], { options }) => [x.data.map((value) => value * options.data[0])] };
  const model = await runtime.load(models.custom, { customOperators: { Mine } });
  assert.deepEqual(model.runSync(image).t6, floats([4], 9, 3, 0, 0));
});
