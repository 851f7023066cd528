import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { compile } from '../../dist/compile/index.js';
import { root } from '../../wasm/toolchain/process.mjs';
import { assertWithinSteps, decode, readCases, toTensors } from '../node/onnx-support.mjs';
import { runOnArm } from './emulator.mjs';

test("a model that is compiled here picks Arm's dot product there, and gives LiteRT's results", async () => {
  const cases = readCases('../tflite/quantized.py', ['ai-edge-litert==2.4.1']);
  const { model, runs } = cases.find(({ name, runs }) => runs.length > 0 && /^FULLY_CONNECTED int8/.test(name));
  const output = path.join(root, 'build/arm-compiled');
  const { files } = await compile(decode(model), { output });
  const script = path.join(import.meta.dirname, 'run-compiled.mjs');
  const { code, outputs } = JSON.parse(await runOnArm('--liftoff', script, output, JSON.stringify(runs[0].inputs)));
  assert.equal(code, Buffer.from(files['arm-dot.wasm']).toString('base64'));
  for (const [name, expected] of Object.entries(toTensors(runs[0].outputs)))
    assertWithinSteps(
      { ...outputs[name], data: expected.data.constructor.from(outputs[name].data) },
      expected,
      1,
      name,
    );
});
