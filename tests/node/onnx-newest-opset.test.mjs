import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { NEWEST_ONNX, checkAll, decode, readCases, runCase, runFolded, toTensors } from './onnx-support.mjs';
import { failure, runtime } from './support.mjs';

const all = ['newer_operators.py', 'narrow_types.py'].flatMap((script) => readCases(script, NEWEST_ONNX));
const cases = all.filter(({ error, externalData }) => !error && !externalData);

/** The cases that have this detail, of which there must be some. */
function casesWith(detail) {
  const chosen = all.filter((each) => detail in each);
  assert.ok(chosen.length > 0);
  return chosen;
}

async function withModel({ model: bytes }, use) {
  const model = await runtime.load(decode(bytes));
  try {
    return await use(model);
  } finally {
    model.dispose();
  }
}

for (const [title, options, prepare] of [
  ['on the default backends'],
  ['on CpuRef alone', { backends: ['CpuRef'] }],
  ['with every tensor watched', { debug: true }],
  ['after a round trip through .weft', {}, async (bytes) => (await runtime.parse(bytes)).serialize()],
]) {
  test(`models agree with onnxruntime or ONNX's reference ${title}`, async () => {
    assert.ok(cases.length > 250);
    await checkAll(cases, (each) => runCase(each, options, prepare));
  });
}

test('they agree when they are folded at load', () => checkAll(cases, runFolded));

test('what is wrong or unsupported is named', () =>
  checkAll(casesWith('error'), (each) => assert.rejects(runCase(each), failure(...each.error))));

test('a new runtime finds narrow floats in external data, before it has the rare operators', async () => {
  const [{ model: bytes, externalData, runs }] = casesWith('externalData');
  const model = await load(decode(bytes), { externalData: { 'w.bin': Uint8Array.from(externalData) } });
  assert.deepEqual(model.runSync({}).y, toTensors(runs[0].outputs).y);
  model.dispose();
});

test('products read packed weights as they are', () =>
  checkAll(casesWith('products'), (each) =>
    withModel(each, (model) => {
      assert.equal(model.toJSON().layers.filter(({ type }) => type === 'BlockMatMul').length, each.products);
    }),
  ));

test('large weights of narrow floats are not widened to float32', () =>
  checkAll(casesWith('weightBytes'), (each) =>
    withModel(each, async (model) => {
      const { memory } = await model.profile(toTensors(each.runs[0].inputs), { runs: 1 });
      assert.equal(Math.round(memory.weightBytes / 65536), each.weightBytes);
    }),
  ));

test('linear attention and causal convolution leave no layer to CpuRef', () =>
  checkAll(
    cases.filter(({ name }) => /LinearAttention|CausalConv/.test(name)),
    (each) =>
      withModel(each, async (model) => {
        for (const { inputs } of each.runs) {
          const { layers } = await model.profile(toTensors(inputs), { runs: 1 });
          const slow = layers.filter(({ backend, type }) => backend === 'CpuRef' && type !== 'If' && type !== 'Loop');
          assert.deepEqual(slow, []);
        }
      }),
  ));
