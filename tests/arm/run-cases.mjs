// The side that is emulated. It runs the cases in a file, and prints their results as JSON.
import { Buffer } from 'node:buffer';
import { readFileSync } from 'node:fs';
import process from 'node:process';
import { createRuntime } from '../../dist/index.js';
import { decode, toTensors } from '../node/encoded-tensors.mjs';

const encode = ({ type, shape, data }) => ({
  type,
  shape,
  bytes: Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('base64'),
});

/** The type in which the kernel gets a product's first operand. */
function operandType(model) {
  const { layers } = model.toJSON();
  const [{ guid, slot }] = layers.find(({ type }) => type === 'MatMul').inputs;
  return layers.find((layer) => layer.guid === guid).outputs[slot].type;
}

async function run(runtime, { model: bytes, runs: [{ inputs }], isProbe }) {
  const model = await runtime.load(decode(bytes));
  const outputs = Object.entries(model.runSync(toTensors(inputs))).map(([name, tensor]) => [name, encode(tensor)]);
  const result = { outputs: Object.fromEntries(outputs), operandType: isProbe && operandType(model) };
  model.dispose();
  return result;
}

const runtime = await createRuntime({ threads: 1 });
const results = [];
for (const each of JSON.parse(readFileSync(process.argv[2], 'utf8'))) {
  results.push(await run(runtime, each).catch((error) => ({ error: error.message })));
}
console.log(JSON.stringify({ architecture: process.arch, results }));
