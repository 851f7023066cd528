import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { assertClose, assertWithin, checkAll, decode, readCases, toTensors } from './onnx-support.mjs';
import { failure, runtime } from './support.mjs';

const cases = readCases('../tflite/operators.py', ['ai-edge-litert==2.4.1']);
const modelOf = (name) => decode(cases.find((each) => each.name === name).model);

/** ai-edge-litert leaves what follows the last detection unwritten. */
function clearUnused(outputs) {
  const [boxes, classes, scores, count] = Object.values(outputs);
  for (const { data } of [boxes, classes, scores]) data.fill(0, (count.data[0] * data.length) / 8);
}

for (const backends of [['CpuAcc', 'CpuRef'], ['CpuRef']]) {
  test(`TFLite operators give ai-edge-litert's results on ${backends[0]}`, async () => {
    const valid = cases.filter(({ runs }) => runs.length > 0);
    assert.ok(valid.length > 80);
    await checkAll(valid, async ({ model: bytes, runs, options, within, counted }) => {
      const model = await runtime.load(decode(bytes), { ...options, backends });
      try {
        for (const run of runs) {
          const results = model.runSync(toTensors(run.inputs));
          const outputs = toTensors(run.outputs);
          if (counted) clearUnused(outputs);
          for (const [name, expected] of Object.entries(outputs)) {
            if (within) assertWithin(results[name], expected, within, name);
            else assertClose(results[name], expected, name);
          }
        }
      } finally {
        model.dispose();
      }
    });
  });
}

for (const { name, model, words } of cases.filter((each) => each.words)) {
  test(`refused: ${name}`, () => assert.rejects(runtime.load(decode(model)), failure(...words)));
}

test("a custom operator's options may lie anywhere in the file", async () => {
  let text;
  const Mine = { infer: ([x], { options }) => ((text = String.fromCharCode(...options.data)), [x]), compute() {} };
  await runtime.load(modelOf('options outside the table'), { customOperators: { Mine } });
  assert.equal(text, 'TFL3');
});

test('an unknown signature or a shape that the file forbids is refused', async () => {
  const refuse = (options, ...words) =>
    assert.rejects(runtime.load(modelOf('two signatures'), options), failure('invalid-argument', ...words));
  await refuse({ signature: 'other' }, "'other'", 'encode, decode');
  await refuse({ inputShapes: { x: [2, 3] } }, "'x'", 'encode_x:0');
  await refuse({ signature: 'decode', inputShapes: { x: [2, 4] } }, "'x'", 'must be');
});

test('a model in a worker has the signature and the shapes that were asked for', async () => {
  const model = await load(modelOf('two signatures'), {
    worker: true,
    signature: 'decode',
    inputShapes: { x: [4, 3] },
  });
  const ports = [...model.inputs, ...model.outputs].map(({ name, shape }) => `${name} ${shape}`);
  await model.dispose();
  assert.deepEqual(ports, ['x 4,3', 'y 4,2']);
});
