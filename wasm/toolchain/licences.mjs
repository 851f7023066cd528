// The licences of the libraries that are compiled into the package, which must travel with it.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { runTool } from './cmake.mjs';
import { npmModules } from './packages.mjs';

export function licenceNotices() {
  const emscripten = runTool('em-config', ['EMSCRIPTEN_ROOT'], { stdio: 'pipe' }).trim();
  const protozero = path.join(npmModules('.'), 'protozero');
  const licences = {
    Emscripten: path.join(emscripten, 'LICENSE'),
    musl: path.join(emscripten, 'system/lib/libc/musl/COPYRIGHT'),
    'libc++, libc++abi, libunwind and compiler-rt': path.join(emscripten, 'system/lib/libcxx/LICENSE.TXT'),
    protozero: path.join(protozero, 'LICENSE.md'),
    // The plain Apache License 2.0, which the FlatBuffers package doesn't install.
    "FlatBuffers (copyright Google Inc.), and protozero's parts from Folly": path.join(protozero, 'LICENSE.from_folly'),
  };
  return Object.entries(licences)
    .map(([library, file]) => `===== ${library} =====\n\n${readFileSync(file, 'utf8')}`)
    .join('\n');
}
