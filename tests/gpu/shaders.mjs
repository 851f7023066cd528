// The WGSL that the tests generate is kept, for a second compiler to check and for people to read.
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { root } from '../../wasm/toolchain/process.mjs';

export const shaderFolder = path.join(root, 'build/shaders');

export function keepShader(code) {
  // A test of failures spoils a shader on purpose, with a text that has no entry point.
  if (!/@(compute|fragment|vertex)/.test(code)) return;
  mkdirSync(shaderFolder, { recursive: true });
  writeFileSync(path.join(shaderFolder, `${createHash('sha1').update(code).digest('hex').slice(0, 12)}.wgsl`), code);
}
