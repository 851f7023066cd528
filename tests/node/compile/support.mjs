import assert from 'node:assert/strict';
import path from 'node:path';
import { after } from 'node:test';
import { pathToFileURL } from 'node:url';
import { compile } from 'weftnn/compile';
import { temporaryFolder } from '../support.mjs';

const folders = temporaryFolder({ after });
let count = 0;

/** Compiles a network or a file into a folder of its own, and imports that. */
export async function compiled(source, options) {
  const output = path.join(folders, String(count++));
  const { files } = await compile(source.serialize?.() ?? source, { ...options, output });
  return { output, files, ...(await import(pathToFileURL(path.join(output, 'index.js')))) };
}

export const loadCompiled = async (source, options) => (await compiled(source, options)).load();

/** The model on the code for a host that need not be this one. */
export const loadModule = ({ files, loadSync }, name) =>
  loadSync({ wasm: new WebAssembly.Module(files[name]), weights: files['weights.bin'] });

/** Within a share of the largest value. With none, only the bits of a NaN and the sign of a zero may differ. */
export function assertResults(actual, expected, share = 0, where = '') {
  assert.deepEqual(Object.keys(actual), Object.keys(expected), where);
  for (const [name, { data, shape, type }] of Object.entries(expected)) {
    const own = actual[name];
    assert.deepEqual([own.type, own.shape], [type, shape], where);
    const sizes = Array.from(data, (value) => Math.abs(Number(value))).filter(Number.isFinite);
    const allowed = share * sizes.reduce((a, b) => Math.max(a, b), 1);
    const agrees = (value, i) => Object.is(value, own.data[i]) || Math.abs(Number(value - own.data[i])) <= allowed;
    const i = data.findIndex((value, at) => !agrees(value, at));
    assert.ok(i === -1, `${where} element ${i} of '${name}' is ${own.data[i]}, and not ${data[i]}`);
  }
}
