import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAll, readCases, runCase, runFolded } from './onnx-support.mjs';
import { runtime } from './support.mjs';

const cases = ['against_onnxruntime.py', 'transformers.py', 'masks.py', 'intent.py'].flatMap((script) =>
  readCases(script),
);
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
