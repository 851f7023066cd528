// Runs a script as 64-bit Arm code: Deno, which has Chromium's engine, under QEMU.
import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { condaPrefix, npmModules } from '../../wasm/toolchain/packages.mjs';

const prefix = condaPrefix('arm');
// npm must be forced to install another processor's program.
const deno = path.join(npmModules('tests/arm', ['--force']), '@deno/linux-arm64-glibc/deno');
const sysroot = path.join(prefix, 'aarch64-conda-linux-gnu/sysroot');
const libgcc = path.join(prefix, 'lib/gcc/aarch64-conda-linux-gnu/16.2.0');

/** Resolves to what the script prints. */
export async function runOnArm(v8Flag, script, ...args) {
  // A processor with the dot product instruction, and without pointer authentication, which is slow to emulate.
  const qemu = ['-cpu', 'neoverse-n1', '-L', sysroot, '-E', `LD_LIBRARY_PATH=${libgcc}`];
  const command = [
    deno,
    'run',
    '--allow-read',
    '--allow-env',
    '--allow-sys',
    '--no-code-cache',
    `--v8-flags=${v8Flag}`,
    script,
  ];
  const env = { ...process.env, DENO_NO_UPDATE_CHECK: '1' };
  const emulator = path.join(prefix, 'bin/qemu-execve-aarch64');
  const { stdout } = await promisify(execFile)(emulator, [...qemu, ...command, ...args], { env, maxBuffer: Infinity });
  return stdout;
}
