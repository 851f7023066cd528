// Relaxed instructions, and the sign of a NaN, differ between x86 and Arm, and CpuAcc picks other tiles there.
import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../../wasm/toolchain/process.mjs';
import { assertWithinSteps, checkAll, readCases, toTensors } from '../node/onnx-support.mjs';
import { runOnArm } from './emulator.mjs';

const hostChoices = readCases('../../arm/host_choices.py');
const onnx = readCases('quantized.py');
const tflite = readCases('../tflite/quantized.py', ['ai-edge-litert==2.4.1']);
const named = (cases, pattern) => cases.filter(({ name, runs }) => runs.length > 0 && pattern.test(name));

const groups = {
  'integer products': named(onnx, /^MatMulInteger .* extremes|^QLinearConv .* extremes (0 0|-1 -1)/),
  "TFLite's integer products": named(tflite, /extremes/),
  'dynamically quantized products': named(onnx, /^Dynamic|dynamically/),
  'products of packed weights': named(hostChoices, /^blocks/),
  'float products and functions': named(hostChoices, /^floats/),
  'attention layers': named(hostChoices, /^attention/),
  'NaN and infinities': named(hostChoices, /^special values/),
};

// V8's two compilers differ. The optimizing one has an exact instruction for the dot product of bytes. The baseline one
// sums pairs in 16 bits, which overflows on the extreme cases unless their kernels do without it.
const COMPILERS = [
  { compiler: 'optimizing', flag: '--no-liftoff' },
  { compiler: 'baseline', flag: '--liftoff-only' },
];

const probe = { ...named(tflite, /^FULLY_CONNECTED int8/)[0], isProbe: true };

// The emulator starts once for all the cases, since that takes longer than any of them.
const all = [probe, ...Object.values(groups).flat()];
const file = path.join(root, 'build/arm-cases.json');
mkdirSync(path.dirname(file), { recursive: true });
writeFileSync(file, JSON.stringify(all));

async function emulate({ flag }) {
  const output = await runOnArm(flag, path.join(import.meta.dirname, 'run-cases.mjs'), file);
  const { architecture, results } = JSON.parse(output);
  assert.equal(architecture, 'arm64');
  return new Map(all.map((each, i) => [each, results[i]]));
}

const emulations = await Promise.all(COMPILERS.map(emulate));

for (const [i, { compiler }] of COMPILERS.entries()) {
  test(`from the ${compiler} compiler, 8-bit models are multiplied as int8`, () => {
    assert.equal(emulations[i].get(probe).operandType, 'int8');
  });

  for (const [title, cases] of Object.entries(groups)) {
    test(`from the ${compiler} compiler, ${title} give what the peers give`, async () => {
      assert.ok(cases.length >= 4);
      await checkAll(cases, async (each) => {
        const { outputs, error } = emulations[i].get(each);
        assert.equal(error, undefined, error);
        const actual = toTensors(outputs);
        // Where nothing comes before a rounding, it can't tip.
        const steps = hostChoices.includes(each) ? 0 : (each.steps ?? 1);
        for (const [name, expected] of Object.entries(toTensors(each.runs[0].outputs))) {
          assertWithinSteps(actual[name], expected, steps, name);
        }
      });
    });
  }
}
