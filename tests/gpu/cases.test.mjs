// The models that hold the CPU to the standard and to other runtimes, on the GPU. Compiling in software is slow, so
// each adapter gets a sample of some tables. WEFT_CASES='REGEX' runs every case whose name matches, on both.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { load } from '../../dist/index.js';
import {
  NEWEST_ONNX,
  assertClose,
  assertWithin,
  assertWithinSteps,
  checkAll,
  decode,
  readCases,
  readStandardCases,
  runCase,
  toTensors,
} from '../node/onnx-support.mjs';
import { RARE_TABLES } from '../node/tflite-rare-cases.mjs';
import { spy } from './lavapipe.mjs';
import { runModel } from './run-model.mjs';
import { openGpuPage } from './swiftshader.mjs';

globalThis.spy = spy;
const { browser, page } = await openGpuPage();
after(() => browser.close());

const ADAPTERS = {
  lavapipe: runModel,
  SwiftShader: (job) => page.evaluate(async (job) => (await import('/tests/gpu/run-model.mjs')).runModel(job), job),
};

const LITERT = ['ai-edge-litert==2.4.1'];
const seeds = (process.env.WEFT_SEEDS ?? '0 8').split(' ');
const pattern = process.env.WEFT_CASES && new RegExp(process.env.WEFT_CASES);

/** The standard also spells some operators out in many others, and those cases take many shaders. */
const EXPANDED_STRIDE = 7;

let standard;
const inForm = (form) => () => (standard ??= readStandardCases()).filter((each) => each.form === form);

let mediaPipe;
const allOfMediaPipe = () => (mediaPipe ??= RARE_TABLES.MediaPipe());
/** The face mesh has over a hundred shaders, so it runs only if it is asked for. */
const isFaceMesh = ({ name }) => name.includes('face mesh');
const readMediaPipe = () => allOfMediaPipe().filter((each) => pattern || !isFaceMesh(each));

const readNewest = (script, isChosen) => () =>
  readCases(script, NEWEST_ONNX).filter((each) => !each.error && !each.externalData && isChosen(each));
/** Bits would show that a GPU drops subnormal numbers and the sign of a zero. */
const floatsOnly = (each, actual, expected, name) => expected.type !== 'float32' || assertClose(actual, expected, name);

const closely = (each, actual, expected, name) =>
  each.within ? assertWithin(actual, expected, each.within, name) : assertClose(actual, expected, name);
const inSteps = (each, actual, expected, name) => assertWithinSteps(actual, expected, each.steps ?? 1, name);
const asShaken = (each, actual, expected, name) =>
  assertWithin(actual, expected, each.tolerances[name], `${name} after ${each.operators.join(' ')}`);

/**
 * `strides` has, for each adapter, how many cases there are for one that it runs. At least the share `onGpu` of those
 * must need no CPU.
 */
const TABLES = [
  { title: "the standard's cases", read: inForm('given'), strides: [5, 19], onGpu: 0.6 },
  { title: "the standard's cases with open dimensions", read: inForm('open'), strides: [23, 89], onGpu: 0.5 },
  { title: "the standard's cases with constants", read: inForm('constant'), strides: [23, 89], onGpu: 0.6 },
  { title: 'models that rounding could ruin', read: () => readCases('intent.py'), strides: [1, 7], onGpu: 0.65 },
  { title: 'masks', read: () => readCases('masks.py'), strides: [4, 7], onGpu: 0.7 },
  { title: 'ONNX operators', read: () => readCases('against_onnxruntime.py'), strides: [11, 41], onGpu: 0.8 },
  { title: 'deformations and boxes', read: () => readCases('vision.py'), strides: [7, 23], onGpu: 0.3 },
  { title: "transformers' operators", read: () => readCases('transformers.py'), strides: [7, 31], onGpu: 0.3 },
  { title: 'language models', read: () => readCases('language_models.py'), strides: [13, 41], onGpu: 0.4 },
  { title: 'sequences and optionals', read: () => readCases('sequences.py'), strides: [13, 61], onGpu: 0 },
  {
    // Their branch for several steps has a loop, so they need the CPU too.
    title: 'linear attention',
    read: readNewest('newer_operators.py', ({ name }) => /LinearAttention<|DeltaNet/.test(name)),
    strides: [13, 23],
    onGpu: 0,
  },
  {
    title: 'causal convolutions and gates',
    read: readNewest('newer_operators.py', ({ name }) => /CausalConv|Gate\(|GatedAdd|GatedRMS/.test(name)),
    strides: [3, 7],
    onGpu: 0.7,
  },
  {
    title: 'narrow floats',
    read: readNewest('narrow_types.py', ({ runs: [{ inputs, outputs }] }) => inputs.x && outputs.y.type === 'float32'),
    compare: floatsOnly,
    strides: [5, 19],
    onGpu: 0.3,
  },
  { title: 'quantized ONNX', read: () => readCases('quantized.py'), compare: inSteps, strides: [13, 41], onGpu: 0.9 },
  {
    title: 'estimators',
    read: () => readCases('estimators.py'),
    strides: [7, 19],
    onGpu: 0.3,
  },
  {
    title: 'TFLite operators',
    read: () => readCases('../tflite/operators.py', LITERT).filter(({ counted }) => !counted),
    strides: [7, 31],
    onGpu: 0.55,
  },
  {
    title: 'quantized TFLite',
    read: () => readCases('../tflite/quantized.py', LITERT),
    compare: inSteps,
    strides: [11, 41],
    onGpu: 0.9,
  },
  { title: 'TFLite with state', read: RARE_TABLES.state, strides: [5, 31], onGpu: 0.5 },
  { title: 'rare TFLite operators', read: RARE_TABLES.rare, strides: [7, 23], onGpu: 0.3 },
  { title: 'packed TFLite weights', read: RARE_TABLES.packed, strides: [4, 11], onGpu: 0.4 },
  { title: "MediaPipe's operators", read: readMediaPipe, strides: [1, 5], onGpu: 1 },
  {
    title: 'random ONNX graphs',
    read: () => readCases('random_models.py', [], seeds),
    compare: asShaken,
    strides: [1, 4],
    onGpu: 0.3,
  },
  {
    title: 'random TFLite graphs',
    read: () => readCases('../tflite/random_models.py', LITERT, seeds),
    compare: asShaken,
    strides: [1, 4],
    onGpu: 0.6,
  },
];

/** Resolves to whether it needed no CPU. */
async function check(each, run, compare) {
  const [bytes, { options }] = [decode(each.model), each];
  const { results, isAllOnGpu, error } = await run({
    bytes,
    options,
    runs: each.runs.map(({ inputs }) => toTensors(inputs)),
  });
  if (error) {
    // Only what the CPU refuses too.
    await runCase(each, options).then(
      () => assert.fail(`${error.code}: ${error.message.replaceAll('\n', ' ')}`),
      ({ code }) => assert.equal(error.code, code, error.message),
    );
    return false;
  }
  for (const [i, { outputs }] of each.runs.entries()) {
    for (const [name, expected] of Object.entries(toTensors(outputs))) compare(each, results[i][name], expected, name);
  }
  return isAllOnGpu;
}

for (const { title, read, compare = closely, strides, onGpu } of TABLES) {
  let all;
  for (const [i, [adapter, run]] of Object.entries(ADAPTERS).entries()) {
    test(`${title}, on ${adapter}`, async (t) => {
      all ??= read().filter(({ runs }) => runs.length > 0);
      const isSampled = (name, at) =>
        (at + i) % (strides[i] * (name.includes('_expanded') ? EXPANDED_STRIDE : 1)) === 0;
      const cases = all.filter(({ name }, at) => (pattern ? pattern.test(name) : isSampled(name, at)));
      const needCpu = [];
      await checkAll(cases, async (each) => (await check(each, run, compare)) || needCpu.push(each.name));
      t.diagnostic(`${cases.length - needCpu.length} of ${cases.length} ran wholly on the GPU`);
      if (pattern) t.diagnostic(`not ${needCpu.join(', ')}`);
      else assert.ok(cases.length > 0 && needCpu.length <= (1 - onGpu) * cases.length, `not ${needCpu.join(', ')}`);
    });
  }
}

test("MediaPipe's face mesh with irises needs no CPU", async () => {
  const model = await load(decode(allOfMediaPipe().find(isFaceMesh).model), { backends: ['GpuAcc'] });
  assert.deepEqual(model.backends, ['GpuAcc']);
  model.dispose();
});
