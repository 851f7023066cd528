// Holds the readers to the runtimes that models are checked on. WEFT_SEEDS='FIRST COUNT' picks other seeds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertWithin, checkAll, decode, readCases, toTensors } from './onnx-support.mjs';
import { runtime } from './support.mjs';

const seeds = (process.env.WEFT_SEEDS ?? '0 100').split(' ');

async function check({ model: bytes, runs: [run], tolerances, operators }, backends) {
  const model = await runtime.load(decode(bytes), { backends });
  try {
    const results = model.runSync(toTensors(run.inputs));
    for (const [name, expected] of Object.entries(toTensors(run.outputs)))
      assertWithin(results[name], expected, tolerances[name], `${name} after ${operators.join(' ')}`);
  } finally {
    model.dispose();
  }
}

for (const [peer, script, requirements, leastKinds] of [
  ['onnxruntime', 'random_models.py', [], 90],
  ['LiteRT', '../tflite/random_models.py', ['ai-edge-litert==2.4.1'], 55],
]) {
  const cases = readCases(script, requirements, seeds);

  for (const backends of [['CpuAcc', 'CpuRef'], ['CpuRef']]) {
    test(`random graphs give ${peer}'s results on ${backends[0]}`, () =>
      checkAll(cases, (each) => check(each, backends)));
  }

  // An operator that the peer refuses is left out, which must not empty the test.
  test(`the graphs for ${peer} are whole and varied`, () => {
    assert.ok(cases.every(({ operators }) => operators.length === 8));
    const kinds = new Set(cases.flatMap(({ operators }) => operators));
    assert.ok(kinds.size >= leastKinds, `there are only ${kinds.size} kinds of operator`);
  });
}
