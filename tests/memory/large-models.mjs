// ONNX models of any depth and width, whose results are known.
import assert from 'node:assert/strict';
import { load } from 'weftnn';
import { floatPort, message } from '../node/onnx-writer.mjs';
import { watchWasm } from './gauges.mjs';
import { ModelFile } from './model-file.mjs';

export const NODES_PER_BLOCK = 10;
const INT_ATTRIBUTE = 2;
const INTS_ATTRIBUTE = 7;
const SWAP = [5, message([1, 'perm'], [8, 0], [8, 2], [8, 1], [20, INTS_ATTRIBUTE])];

const rowOf = (width) => Float32Array.from({ length: width }, (_, i) => Math.sin(i));

/** Writes a model of floats into a folder. Returns it with its inputs, and its one result as worked out here. */
export function writeFloatModel(folder, { blocks, width, isOneFile = false }) {
  const file = new ModelFile(folder, isOneFile);
  file.addPorts(
    [floatPort('x0', [1, 'length', width]), floatPort('mask', [1, 'length', 1])],
    floatPort(`x${blocks}`, [1, 'length', width]),
  );
  let x = Float64Array.from(rowOf(width));
  let state = 1;
  function weights(name, shape, spread) {
    const data = new Float32Array(shape.reduce((a, b) => a * b));
    for (let i = 0; i < data.length; i++)
      data[i] = (state = (Math.imul(state, 1664525) + 1013904223) | 0) * (spread / 2 ** 31);
    file.addWeights(name, shape, data);
    return data;
  }
  const node = file.addNode.bind(file);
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
  return { ...file.close(), inputs: { x0: [...rowOf(width)], mask: [1] }, expected: x };
}

/** The same for a chain of 4-bit products. Each turns the row by another distance, so no two are equal. */
export function writeFourBitModel(folder, { layers, width }) {
  const BLOCK = 32;
  const file = new ModelFile(folder, false);
  file.addPorts([floatPort('x0', [1, 'length', width])], floatPort(`x${layers}`, [1, 'length', width]));
  const attributes = Object.entries({ K: width, N: width, bits: 4, block_size: BLOCK }).map(([name, value]) => [
    5,
    message([1, name], [3, value], [20, INT_ATTRIBUTE]),
  ]);
  let x = rowOf(width);
  for (let i = 0; i < layers; i++) {
    const sourceOf = (output) => (output + i + 1) % width;
    // A nibble of 8 stands for 0.
    const nibbles = new Uint8Array((width * width) / 2).fill(0x88);
    const scales = new Float32Array((width * width) / BLOCK).fill(i + 2);
    for (let output = 0; output < width; output++) {
      const at = output * width + sourceOf(output);
      nibbles[at >> 1] += at % 2 ? 0x10 : 0x01;
      scales[Math.floor(at / BLOCK)] = 1;
    }
    file.addWeights(`nibbles${i}`, [width, width / BLOCK, BLOCK / 2], nibbles);
    file.addWeights(`scales${i}`, [scales.length], scales);
    file.addNode(
      'MatMulNBits',
      [`x${i}`, `nibbles${i}`, `scales${i}`],
      `x${i + 1}`,
      [7, 'com.microsoft'],
      ...attributes,
    );
    x = x.map((_, output) => x[sourceOf(output)]);
  }
  return { ...file.close(), inputs: { x0: [...rowOf(width)] }, expected: x };
}

export function checkResult(data, { expected }) {
  const isRight = expected.every((value, i) => Math.abs(data[i] - value) < 1e-3);
  assert.ok(isRight, 'the result is wrong');
}

/** Loads a model that was written here from its path, and checks its first run. The time is the least of `rounds`. */
export async function measureLoad(written, rounds = 1) {
  const gauges = watchWasm();
  const measured = { weightBytes: written.weightBytes, ms: Infinity };
  try {
    for (let round = 0; round < rounds; round++) {
      const start = performance.now();
      const model = await load(written.path, { threads: 1 });
      const [{ data }] = Object.values(await model.run(written.inputs));
      measured.ms = Math.min(measured.ms, performance.now() - start);
      checkResult(data, written);
      measured.wasmBytes = (await gauges.read()).wasmBytes;
      model.dispose();
    }
    return measured;
  } finally {
    gauges.stop();
  }
}
