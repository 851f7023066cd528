import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAll, decode, readCases, runCase, runFolded } from './onnx-support.mjs';
import { runtime } from './support.mjs';

const cases = [
  'against_onnxruntime.py',
  'transformers.py',
  'masks.py',
  'intent.py',
  'language_models.py',
  'exports.py',
  'vision.py',
].flatMap((script) => readCases(script));
/** Layer by layer, attention that is spelled out multiplies a hidden NaN by 0, as onnxruntime does. */
const alsoUnfused = cases.filter(({ fusedOnly }) => !fusedOnly);

const throughWeft = async (bytes) => (await runtime.parse(bytes)).serialize();

for (const [title, options, prepare] of [
  ['on the default backends'],
  ['on CpuRef alone', { backends: ['CpuRef'] }],
  ['with every tensor watched', { debug: true }],
  ['after a round trip through .weft', {}, throughWeft],
]) {
  test(`models agree with onnxruntime ${title}`, async () => {
    assert.ok(cases.length > 300);
    await checkAll(options?.debug ? alsoUnfused : cases, (each) => runCase(each, options, prepare));
  });
}

test('models agree with onnxruntime when they are folded at load', () => checkAll(alsoUnfused, runFolded));

test('products read packed weights as they are', async () => {
  const counted = cases.filter(({ products }) => Number.isInteger(products));
  assert.ok(counted.length > 50);
  await checkAll(counted, async ({ model: bytes, products }) => {
    const model = await runtime.load(decode(bytes));
    const { layers } = model.toJSON();
    model.dispose();
    assert.equal(layers.filter(({ type }) => type === 'BlockMatMul').length, products);
  });
});
