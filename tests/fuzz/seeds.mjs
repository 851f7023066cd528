// The fuzzer's seeds: the models that our own tests write, and each of them again as a .weft file.
import { createHash } from 'node:crypto';
import { readFileSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { listTree, root } from '../../wasm/toolchain/process.mjs';

const LITERT = ['ai-edge-litert==2.4.1'];
const ONNX = 'against_onnxruntime estimators exports language_models quantized sequences transformers unusual vision';
const TFLITE = 'against_litert media_pipe operators packed quantized rare stateful';
export const MOST_BYTES = 8192;

/** Of the standard's thousands of cases, which have a `form`, only the first for each operator. */
function chooseSeeds(cases) {
  const operators = new Set();
  const isFirst = (operator) => !operators.has(operator) && operators.add(operator);
  return cases.filter(({ name, form, isSlowToLoad }) => (form ? isFirst(name.split('_')[0]) : !isSlowToLoad));
}

/**
 * Writes them unless the scripts are unchanged. Returns a folder that has one inside it for each reader. A seed's name is
 * that of its script, a dot and a hash.
 */
export async function writeSeeds() {
  const { NEWEST_ONNX, decode, readCases } = await import('../node/onnx-support.mjs');
  const scripts = [
    ['armnn', '../armnn/layers.py'],
    ...ONNX.split(' ').map((name) => ['onnx', `${name}.py`]),
    ...['conformance', 'narrow_types', 'newer_operators'].map((name) => ['onnx', `${name}.py`, NEWEST_ONNX]),
    ...TFLITE.split(' ').map((name) => ['tflite', `../tflite/${name}.py`, LITERT]),
  ];
  const { runtime } = await import('../node/support.mjs');
  const folder = path.join(root, 'build/fuzz/seeds');
  const recipe = createHash('sha256').update(scripts.join());
  for (const file of listTree(['tests/node/*.py'])) recipe.update(readFileSync(path.join(root, file)));

  const written = [];
  const write = (reader, script, bytes) => {
    if (bytes.length > MOST_BYTES) return;
    mkdirSync(path.join(folder, reader), { recursive: true });
    writeFileSync(path.join(folder, reader, `${script}.${createHash('sha1').update(bytes).digest('hex')}`), bytes);
    if (reader !== 'weft') written.push([script, bytes]);
  };
  ensureInstalled(folder, recipe.digest('hex'), () => {
    for (const [reader, script, requirements] of scripts) {
      for (const { model } of chooseSeeds(readCases(script, requirements)))
        write(reader, path.basename(script, '.py'), decode(model));
    }
  });
  for (const [script, bytes] of written) {
    // Some are there to be refused.
    const network = await runtime.parse(bytes).catch(() => undefined);
    if (network) write('weft', script, network.serialize());
    network?.dispose();
  }
  runtime.dispose();
  return folder;
}
