// Builds and starts the C++ test programs for the GPU.
import path from 'node:path';
import { build, runTool } from '../../../wasm/toolchain/cmake.mjs';
import { root } from '../../../wasm/toolchain/process.mjs';

export const PROGRAMS = { kernels: 'gpu_kernel_tests', random: 'gpu_random_networks' };

export async function buildPrograms(...targets) {
  const folder = build('wasm-dev', ...targets);
  const { buildSync } = await import('esbuild');
  buildSync({
    stdin: {
      contents: "export * from './carrier.ts'; export * from './device.ts';",
      resolveDir: path.join(root, 'web/src/gpu'),
    },
    bundle: true,
    format: 'esm',
    outfile: path.join(folder, 'tests/carrier.mjs'),
  });
}

/** In the toolchain's Node, since Node 20 can't suspend wasm. */
export function startProgram(target, args, options) {
  return runTool('node', [path.join(import.meta.dirname, 'main.mjs'), target, ...args], options);
}
