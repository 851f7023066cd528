// ONNX models of any depth and width, with their weights in a file beside them.
import assert from 'node:assert/strict';
import { appendFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'weftnn';
import { externalFloats, floatPort, message, modelOf } from '../node/onnx-writer.mjs';
import { watchWasm } from './gauges.mjs';

export const NODES_PER_BLOCK = 10;
const INTS_ATTRIBUTE = 7;
const SWAP = [5, message([1, 'perm'], [8, 0], [8, 2], [8, 1], [20, INTS_ATTRIBUTE])];

/** Writes the model, and returns what it makes of one row `x`, worked out here. */
function writeModel(folder, blocks, width, x) {
  const fields = [
    [11, floatPort('x0', [1, 'length', width])],
    [11, floatPort('mask', [1, 'length', 1])],
    [12, floatPort(`x${blocks}`, [1, 'length', width])],
  ];
  let offset = 0;
  let state = 1;
  function weights(name, shape, spread) {
    const data = new Float32Array(shape.reduce((a, b) => a * b));
    for (let i = 0; i < data.length; i++)
      data[i] = (state = (Math.imul(state, 1664525) + 1013904223) | 0) * (spread / 2 ** 31);
    appendFileSync(path.join(folder, 'weights'), data);
    fields.push([5, externalFloats(name, shape, { location: 'weights', offset, length: data.byteLength })]);
    offset += data.byteLength;
    return data;
  }
  const node = (type, inputs, output, ...more) =>
    fields.push([1, message(...inputs.map((name) => [1, name]), [2, output], [4, type], ...more)]);
  const mean = (values) => values.reduce((a, b) => a + b) / width;

  for (let i = 0; i < blocks; i++) {
    const first = weights(`first${i}`, [width, width], width ** -0.5);
    const bias = weights(`bias${i}`, [width], 1);
    const second = weights(`second${i}`, [width, width, 1], width ** -0.5);
    const scale = weights(`scale${i}`, [width], 1);
    node('MatMul', [`x${i}`, `first${i}`], `a${i}`);
    node('Add', [`a${i}`, `bias${i}`], `b${i}`);
    node('Sigmoid', [`b${i}`], `c${i}`);
    node('Mul', [`b${i}`, `c${i}`], `d${i}`);
    node('Transpose', [`d${i}`], `e${i}`, SWAP);
    node('Conv', [`e${i}`, `second${i}`], `f${i}`);
    node('Transpose', [`f${i}`], `g${i}`, SWAP);
    node('Add', [`g${i}`, `x${i}`], `h${i}`);
    node('Mul', [`h${i}`, 'mask'], `i${i}`);
    node('LayerNormalization', [`i${i}`, `scale${i}`], `x${i + 1}`);

    const sums = Float64Array.from(bias);
    for (let k = 0; k < width; k++) for (let j = 0; j < width; j++) sums[j] += x[k] * first[k * width + j];
    const gated = sums.map((sum) => sum / (1 + Math.exp(-sum)));
    for (let j = 0; j < width; j++) for (let k = 0; k < width; k++) x[j] += gated[k] * second[j * width + k];
    const center = mean(x);
    const deviation = Math.sqrt(mean(x.map((value) => (value - center) ** 2)) + 1e-5);
    x = x.map((value, j) => ((value - center) / deviation) * scale[j]);
  }
  writeFileSync(path.join(folder, 'model.onnx'), modelOf(fields.flatMap((field) => message(field))));
  return { expected: x, weightBytes: offset };
}

/** Loads such a model from an empty folder, and checks its first run. The time is the least of `rounds`. */
export async function measureLoad(folder, { blocks, width }, rounds = 1) {
  const x0 = Float32Array.from({ length: width }, (_, i) => Math.sin(i));
  const { expected, weightBytes } = writeModel(folder, blocks, width, Float64Array.from(x0));
  const gauges = watchWasm();
  const measured = { weightBytes, ms: Infinity };
  try {
    for (let round = 0; round < rounds; round++) {
      const start = performance.now();
      const model = await load(path.join(folder, 'model.onnx'), { threads: 1 });
      const { data } = (await model.run({ x0, mask: [1] }))[`x${blocks}`];
      measured.ms = Math.min(measured.ms, performance.now() - start);
      assert.ok(
        expected.every((value, i) => Math.abs(data[i] - value) < 1e-3),
        'the result is wrong',
      );
      measured.wasmBytes = (await gauges.read()).wasmBytes;
      model.dispose();
    }
    return measured;
  } finally {
    gauges.stop();
  }
}
