// Binaryen's tools, for the steps that rewrite the core after it is linked.
import path from 'node:path';
import { condaPrefix } from './packages.mjs';
import { run } from './process.mjs';

const FEATURES = ['simd', 'exception-handling', 'bulk-memory', 'nontrapping-float-to-int'];

/**
 * Returns what the tool prints.
 * @param {'wasm-opt' | 'wasm-dis'} tool
 * @param {...string} args
 */
export function runBinaryen(tool, ...args) {
  const features = FEATURES.map((name) => `--enable-${name}`);
  return run(path.join(condaPrefix('binaryen'), 'bin', tool), [...features, ...args], {
    stdio: 'pipe',
    maxBuffer: Infinity,
  });
}
