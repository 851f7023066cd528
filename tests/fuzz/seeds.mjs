// The fuzzer's seeds: the models that our own tests write, and each of them again as a .weft file.
import { createHash } from 'node:crypto';
import { readFileSync, mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { listTree, root } from '../../wasm/toolchain/process.mjs';

const LITERT = ['ai-edge-litert==2.4.1'];
const SCRIPTS = [
  ['armnn', '../armnn/layers.py'],
  ...['against_onnxruntime', 'quantized', 'transformers', 'unusual'].map((name) => ['onnx', `${name}.py`]),
  ...['against_litert', 'operators', 'quantized'].map((name) => ['tflite', `../tflite/${name}.py`, LITERT]),
];
export const MOST_BYTES = 8192;

/** Writes them unless the scripts are unchanged. Returns a folder that has one inside it for each reader. */
export async function writeSeeds() {
  const { decode, readCases } = await import('../node/onnx-support.mjs');
  const { runtime } = await import('../node/support.mjs');
  const folder = path.join(root, 'build/fuzz/seeds');
  const recipe = createHash('sha256');
  for (const file of listTree(['tests/node/*.py'])) recipe.update(readFileSync(path.join(root, file)));

  const written = [];
  const write = (reader, bytes) => {
    if (bytes.length > MOST_BYTES) return;
    mkdirSync(path.join(folder, reader), { recursive: true });
    writeFileSync(path.join(folder, reader, createHash('sha1').update(bytes).digest('hex')), bytes);
    if (reader !== 'weft') written.push(bytes);
  };
  ensureInstalled(folder, recipe.digest('hex'), () => {
    for (const [reader, ...script] of SCRIPTS) {
      for (const { model } of readCases(...script)) write(reader, decode(model));
    }
  });
  for (const bytes of written) {
    // Some are there to be refused.
    const network = await runtime.parse(bytes).catch(() => undefined);
    if (network) write('weft', network.serialize());
    network?.dispose();
  }
  runtime.dispose();
  return folder;
}
