// The manual's C++ and CMake.
import assert from 'node:assert/strict';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { runTool } from '../../wasm/toolchain/cmake.mjs';
import { condaPrefix } from '../../wasm/toolchain/packages.mjs';
import { listTree, root } from '../../wasm/toolchain/process.mjs';
import { runAgainstInstall } from '../install/installed.mjs';
import { examples, kindOf, readPage } from './pages.mjs';

const project = path.join(root, 'build/doc-project');
rmSync(project, { recursive: true, force: true });
mkdirSync(project, { recursive: true });

const blocksIn = (language) => examples.filter((each) => kindOf(each) === 'native' && each.language === language);
const sources = listTree(['core']).map(readPage).join('\n');
// A quotation from the core is compiled and tested there.
const programs = blocksIn('cpp').filter(({ code }) => !sources.includes(code.trim()));

test(`${programs.map(({ place }) => place).join(', ')} run, linked as the manual says`, () => {
  assert.ok(programs.length > 0);
  const code = programs.map((each) => `{\n${each.code}`).join('') + '}'.repeat(programs.length);
  const includes = /^#include .*\n/gm;
  writeFileSync(
    path.join(project, 'app.cpp'),
    `${code.match(includes).join('')}int main() ${code.replace(includes, '')}`,
  );
  const start = 'cmake_minimum_required(VERSION 3.25)\nproject(app CXX)\nset(CMAKE_CXX_SCAN_FOR_MODULES OFF)';
  const lines = [start, 'add_executable(app app.cpp)', ...blocksIn('cmake').map((each) => each.code)];
  writeFileSync(path.join(project, 'CMakeLists.txt'), lines.join('\n'));
  runAgainstInstall(project, 'app');
});

// A second build of the core would take minutes, so the tests' own stands in for it above.
test('the commands that install the library configure it, and then build and install that folder', () => {
  for (const { code } of blocksIn('sh')) {
    const [, flags, folder] = /^cmake (-S \. -B (\S+) .*)\ncmake --build \2\ncmake --install \2 --prefix \S+\n$/.exec(
      code,
    );
    const args = flags.replace(folder, path.join(project, 'release')).split(' ');
    const tools = ['-GNinja', '-DCMAKE_CXX_COMPILER=clang++', `-DCMAKE_PREFIX_PATH=${condaPrefix('toolchain')}`];
    assert.match(runTool('cmake', [...args, ...tools], { stdio: 'pipe' }), /Build files have been written/);
  }
});
