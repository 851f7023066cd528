import assert from 'node:assert/strict';
import { test } from 'node:test';
import { checkAll, decode, readCases, runCase, runFolded } from './onnx-support.mjs';
import { failure, runtime } from './support.mjs';

const cases = readCases('../armnn/layers.py');
const valid = cases.filter(({ runs }) => runs.length > 0);

for (const options of [{}, { backends: ['CpuRef'], debug: true }]) {
  test(`Arm NN's layers follow their formulas, by binding id${options.debug ? ', on CpuRef' : ''}`, async () => {
    assert.ok(valid.length > 50);
    await checkAll(valid, (each) => runCase(each, options));
  });
}

test("Arm NN's layers follow their formulas when they are folded at load", () => checkAll(valid, runFolded));

test('a faulty or unsupported Arm NN file is refused with its cause', async () => {
  const invalid = cases.filter(({ words }) => words);
  assert.ok(invalid.length > 10);
  await checkAll(invalid, ({ model, code, words }) =>
    assert.rejects(runtime.load(decode(model)), failure(code, ...words)),
  );
});

test('an Arm NN file with any one byte changed is read or refused', async () => {
  const bytes = decode(cases.find(({ name }) => name === 'depthwise').model);
  const clean = ['invalid-model', 'unsupported', 'limit-exceeded'];
  for (let i = 0; i < bytes.length; i++) {
    await runtime.parse(bytes.with(i, bytes[i] ^ 0x14)).then(
      (network) => network.dispose(),
      (error) => assert.ok(clean.includes(error.code), `byte ${i}: ${error.message}`),
    );
  }
});
