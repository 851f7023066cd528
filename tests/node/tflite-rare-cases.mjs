// The cases of TFLite's rare operators, for the CPU's tests and the GPU's.
import assert from 'node:assert/strict';
import { pypiFiles } from '../../wasm/toolchain/packages.mjs';
import { assertClose, assertWithin, decode, readCases, toTensors } from './onnx-support.mjs';
import { runtime } from './support.mjs';

const QUANTIZER = ['ai-edge-quantizer==0.10.0', 'absl-py==2.5.1', 'immutabledict==4.2.1'];

/** The script gets the folders of these packages as its arguments. */
const reader =
  (script, packages = []) =>
  () =>
    readCases(`../tflite/${script}.py`, ['ai-edge-litert==2.4.1'], packages.map(pypiFiles));

export const RARE_TABLES = {
  state: reader('stateful'),
  rare: reader('rare'),
  packed: reader('packed'),
  quantizer: reader('packed', QUANTIZER),
  // The later releases leave out the models and the graphs of calculators.
  MediaPipe: reader('media_pipe', ['mediapipe==0.10.21']),
};

export async function checkRuns(model, { runs, within }) {
  for (const run of runs) {
    const [results, outputs] = [await model.run(toTensors(run.inputs)), toTensors(run.outputs)];
    assert.deepEqual(Object.keys(results).sort(), Object.keys(outputs).sort());
    for (const [name, expected] of Object.entries(outputs)) {
      if (within) assertWithin(results[name], expected, within, name);
      else assertClose(results[name], expected, name);
    }
  }
}

export async function checkCase(each, options, source = decode(each.model)) {
  const model = await runtime.load(source, { ...each.options, ...options });
  try {
    await checkRuns(model, each);
  } finally {
    model.dispose();
  }
}
