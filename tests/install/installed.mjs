import { rmSync } from 'node:fs';
import path from 'node:path';
import { SANITIZER_FLAGS, build, runTool } from '../../wasm/toolchain/cmake.mjs';
import { root, run } from '../../wasm/toolchain/process.mjs';

/** Builds a CMake project against the installed library, and runs its program. */
export function runAgainstInstall(project, program) {
  const library = build('native', 'weft');
  const folder = path.join(root, 'build/install-test', program);
  const prefix = path.join(folder, 'prefix');
  rmSync(folder, { recursive: true, force: true });
  runTool('cmake', ['--install', library, '--prefix', prefix], { stdio: 'pipe' });
  const compiler = ['-DCMAKE_CXX_COMPILER=clang++', `-DCMAKE_CXX_FLAGS=${SANITIZER_FLAGS}`];
  runTool('cmake', ['-S', project, '-B', folder, '-G', 'Ninja', `-DCMAKE_PREFIX_PATH=${prefix}`, ...compiler]);
  runTool('cmake', ['--build', folder]);
  run(path.join(folder, program), []);
}
