// Runs the cases that a script in ./onnx writes.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { runPython } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { decode, toTensors } from './encoded-tensors.mjs';
import { runtime } from './support.mjs';

const REQUIREMENTS = ['onnx==1.21.0', 'onnxruntime==1.32.0', 'numpy==2.4.6'];
/** For exported_estimators.py. skl2onnx doesn't load under scikit-learn 1.10. */
export const ESTIMATOR_PACKAGES = [
  'scikit-learn==1.8.0',
  'scipy==1.18.1',
  'skl2onnx==1.20.0',
  'onnxmltools==1.16.0',
  'lightgbm==4.7.0',
  'xgboost-cpu==3.4.1',
];

export { decode, toTensors };

export const parseCases = (lines) =>
  lines
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** What a script prints is kept until any script changes, since several suites read the same cases. */
function runOnce(file, requirements) {
  const here = import.meta.dirname;
  const scripts = readdirSync(here, { recursive: true }).filter((name) => name.endsWith('.py'));
  const hash = createHash('sha1').update(requirements.join());
  for (const each of [file, ...scripts.sort()]) hash.update(readFileSync(path.resolve(here, each)));
  const folder = path.join(root, 'build/cases', path.relative(root, file).replaceAll(path.sep, '-'));
  ensureInstalled(folder, hash.digest('hex'), () => {
    mkdirSync(folder);
    writeFileSync(path.join(folder, 'cases'), runPython(requirements, [file]));
  });
  return readFileSync(path.join(folder, 'cases'), 'utf8');
}

/** One of `moreRequirements` may give another version of a usual package. */
export function readCases(script, moreRequirements = [], args = []) {
  const file = fileURLToPath(new URL(`onnx/${script}`, import.meta.url));
  const byPackage = new Map([...REQUIREMENTS, ...moreRequirements].map((each) => [each.split('==')[0], each]));
  const requirements = [...byPackage.values()];
  return parseCases(args.length > 0 ? runPython(requirements, [file, ...args]) : runOnce(file, requirements));
}

/** The release that has the newest opset. */
export const NEWEST_ONNX = ['onnx==1.24.0'];

export const readStandardCases = () => [...readCases('conformance.py', NEWEST_ONNX), ...readCases('early_exports.py')];

function fromFloat16(bits) {
  const exponent = (bits >> 10) & 31;
  const fraction = (bits & 1023) / 1024;
  const sign = bits >> 15 ? -1 : 1;
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

function valuesOf({ type, isBfloat16 }, data) {
  if (isBfloat16) return new Float32Array(Uint32Array.from(data, (bits) => bits << 16).buffer);
  return type === 'float16' ? Array.from(data, fromFloat16) : data;
}

/**
 * The standard's relative tolerances, and one step more for float16. Sums that cancel get a share of the largest value,
 * unless `isRelative`. With `isExact`, even the sign of a zero counts.
 */
export function assertClose(actual, expected, name, { isRelative, isExact } = {}) {
  assert.deepEqual([actual.type, actual.shape], [expected.type, expected.shape], `the type or shape of ${name}`);
  if (!expected.type.startsWith('float') && !expected.isBfloat16) {
    return assert.deepEqual(actual.data, expected.data, `the values of ${name}`);
  }
  const [values, wanted] = [valuesOf(expected, actual.data), valuesOf(expected, expected.data)];
  const relative = { float16: 2e-3, uint16: 2 ** -6 }[expected.type] ?? 1e-3;
  const largest = wanted.reduce((most, value) => (Number.isFinite(value) ? Math.max(most, Math.abs(value)) : most), 0);
  const absolute = isRelative ? 0 : 1e-7 + 2e-6 * Math.min(largest, 50);
  wanted.forEach((value, i) => {
    const isClose =
      Number.isFinite(value) && !isExact
        ? Math.abs(values[i] - value) <= absolute + relative * Math.abs(value)
        : Object.is(values[i], value);
    if (!isClose) assert.fail(`element ${i} of ${name} is ${values[i]}, and not ${value}`);
  });
}

export function assertWithin(actual, expected, within, name) {
  assert.ok(
    actual.type === expected.type && `${actual.shape}` === `${expected.shape}`,
    `${name} is ${actual.type} [${actual.shape}], and not ${expected.type} [${expected.shape}]`,
  );
  const i = expected.data.findIndex((value, at) => !(Math.abs(Number(actual.data[at] - value)) <= within));
  assert.ok(i === -1, `element ${i} of ${name} is ${actual.data[i]}, and not ${expected.data[i]}`);
}

/** Integers may be off by `steps`, since a rounding may tip. */
export function assertWithinSteps(actual, expected, steps, name) {
  if (expected.type.includes('int')) assertWithin(actual, expected, steps, name);
  else assertClose(actual, expected, name);
}

/** Throws if the model is refused, or gives a wrong result. */
export async function runCase({ model: bytes, runs, ...strictness }, options = {}, prepare = (source) => source) {
  const model = await runtime.load(await prepare(decode(bytes)), options);
  try {
    for (const { inputs, outputs } of runs) {
      const results = model.runSync(toTensors(inputs));
      for (const [name, expected] of Object.entries(toTensors(outputs)))
        assertClose(results[name], expected, name, strictness);
    }
  } finally {
    model.dispose();
  }
}

/** The first run of a case, with constants in place of its inputs, so that the optimizer computes it. */
export function runFolded({ runs: [run], ...rest }) {
  const inputs = toTensors(run.inputs);
  return runCase({ ...rest, runs: [run] }, {}, async (bytes) => {
    const net = await runtime.parse(bytes);
    for (const layer of net.layers.filter(({ type }) => type === 'Input')) {
      const value = inputs[layer.name || layer.descriptor.bindingId];
      if (value) layer.outputSlot().moveConnectionsTo(net.addConstantLayer(value).outputSlot());
    }
    return net;
  });
}

/** Goes on after a case fails, so that one run shows them all. */
export async function checkAll(cases, check) {
  const faults = [];
  for (const each of cases)
    await check(each).catch((error) => faults.push(`${each.name}: ${error.message.split('\n')[0]}`));
  if (faults.length > 0) assert.fail(`${faults.length} of ${cases.length} cases fail:\n${faults.join('\n')}`);
}

/** Changes each byte of a model in turn. Each copy must run, or get an error that is not ours. */
export async function checkDamage(file, inputs) {
  for (let i = 0; i < 3 * file.length; i++) {
    const bytes = file.slice();
    bytes[i % bytes.length] ^= [0x01, 0x0a, 0xf0][Math.floor(i / bytes.length)];
    let model;
    try {
      model = await runtime.load(bytes);
      model.runSync(inputs);
    } catch (error) {
      assert.match(String(error.code), /^(invalid-|unsupported|limit-exceeded)/, `change ${i}: ${error.message}`);
    } finally {
      model?.dispose();
    }
  }
}
