// Trained models, as their publishers or the real quantizers wrote them, against LiteRT and onnxruntime.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { createRuntime, dequantize } from 'weftnn';
import { npmModules, pypiFiles } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { difference } from '../bench/contest.mjs';
import { MINILM, modelFolder } from '../ort/site.mjs';
import { runtimeWithExactDots } from './exact-dots.mjs';
import { checkAll, decode, readCases, toTensors } from './onnx-support.mjs';
import { allowRelaxedSimd, temporaryFolder } from './support.mjs';

const QUANTIZERS = ['ai-edge-litert==2.4.1', 'onnx-ir==1.1.0', 'pillow==13.0.0'];

// A rounding that tips spreads through the layers after it. So each peer runs a model with two sets of its kernels, and
// we may be twice as far from the nearer as those are from each other, within these shares of an output's norm.
const LEAST_TOLERANCE = 0.005;
const MOST_TOLERANCE = 0.1;

allowRelaxedSimd();
const runtimes = [await createRuntime(), await createRuntime({ relaxedSimd: false })];

/** Real numbers, so that a zero point adds nothing to a norm. */
function valuesOf(tensors, ports) {
  const real = (port) => (port.quantization ? dequantize(tensors[port.name], port) : tensors[port.name]).data;
  return Object.fromEntries(ports.map((port) => [port.name, real(port)]));
}

async function check({ model: bytes, runs }) {
  for (const runtime of runtimes) {
    const model = await runtime.load(decode(bytes));
    const ours = valuesOf(model.runSync(toTensors(runs[0].inputs)), model.outputs);
    const [plain, tuned] = runs.map(({ outputs }) => valuesOf(toTensors(outputs), model.outputs));
    const { layers } = model.toJSON();
    model.dispose();

    const tolerance = Math.min(Math.max(2 * difference(tuned, plain), LEAST_TOLERANCE), MOST_TOLERANCE);
    const error = Math.min(difference(ours, plain), difference(ours, tuned));
    assert.ok(error <= tolerance, `it is off by ${error}, and may be by ${tolerance}`);
    const products = layers.filter(({ type }) => /Convolution|MatMul/.test(type));
    assert.deepEqual(new Set(products.map(({ backend }) => backend)), new Set(['CpuAcc']));
  }
}

test("MediaPipe's face detectors, through TFLite's quantizer, give LiteRT's results", async () => {
  const detectors = path.join(npmModules('demo'), '@mediapipe/face_detection');
  const cases = readCases('../quantized-models/tflite.py', QUANTIZERS, [
    path.join(root, 'demo/samples/portrait_astronaut.png'),
    ...['short', 'full'].map((range) => path.join(detectors, `face_detection_${range}_range.tflite`)),
  ]);
  assert.equal(cases.length, 6);
  await checkAll(cases, check);
});

test("MiniLM in 8 and 4 bits, Magika in both static forms, and an image model give onnxruntime's results", async (t) => {
  const cases = readCases('../quantized-models/onnx_models.py', QUANTIZERS, [
    temporaryFolder(t),
    path.join(modelFolder(), MINILM, 'onnx'),
    path.join(pypiFiles('magika==1.0.3'), 'magika/models/standard_v3_3/model.onnx'),
  ]);
  assert.equal(cases.length, 5);
  await checkAll(cases, check);

  for (const type of ['uint8', 'int8']) {
    await t.test(`where the host's dot product of ${type} is exact, their 8-bit products take that type`, async (t) => {
      const runtime = await runtimeWithExactDots(t, type);
      for (const { name, model } of cases.filter(({ name }) => !name.includes('4 bits'))) {
        const { layers } = (await runtime.load(decode(model))).toJSON();
        const byGuid = new Map(layers.map((layer) => [layer.guid, layer]));
        const operandTypes = layers
          .filter((layer) => /Convolution|MatMul/.test(layer.type) && layer.outputs[0].type === 'int32')
          .filter(({ inputs }) => byGuid.get(inputs[1].guid).type === 'Constant')
          .map(({ inputs: [{ guid, slot }] }) => byGuid.get(guid).outputs[slot].type);
        assert.deepEqual(new Set(operandTypes), new Set([type]), name);
        // Each of its 6 layers has 4 projections and 2 more products.
        if (name.startsWith('MiniLM')) assert.equal(operandTypes.length, 36);
        if (name.startsWith('Transposed')) assert.equal(operandTypes.length, 3);
      }
    });
  }
});
