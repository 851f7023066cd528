// What `npm run test:gpu` does with its arguments. docs/development.md lists them.
import { rmSync } from 'node:fs';
import path from 'node:path';
import { run } from '../../wasm/toolchain/process.mjs';
import { buildPrograms, PROGRAMS, startProgram } from './programs/programs.mjs';
import { shaderFolder } from './shaders.mjs';
import { deno } from './vulkan.mjs';

function checkWithSecondCompiler() {
  const script = path.join(import.meta.dirname, 'second-compiler.mjs');
  run(deno.program, ['run', '--unstable-webgpu', '--allow-read', '--no-config', script, shaderFolder], {
    env: deno.env,
  });
}

/** `runFiles` runs test files: those that are named, or all. */
export async function gpuSuite(args, runFiles) {
  const [first, ...rest] = args;
  // Most shaders run a few times on small tensors, so lavapipe's optimizer would take longer than it saves.
  process.env.GALLIVM_PERF ??= 'nopt';
  if (first === 'wgsl') return checkWithSecondCompiler();
  rmSync(shaderFolder, { recursive: true, force: true });
  if (Object.hasOwn(PROGRAMS, first)) {
    await buildPrograms(PROGRAMS[first]);
    return startProgram(PROGRAMS[first], rest);
  }
  if (args.length > 0) return runFiles(args);
  // A software adapter compiles on one thread.
  await runFiles(['--test-concurrency=2']);
  checkWithSecondCompiler();
}
