// clang-tidy spends most of a file's time in the standard headers, so each folder's files are checked as one unit.
import { execFile } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { build, runTool } from '../../wasm/toolchain/cmake.mjs';
import { debianFiles, isDebian12 } from '../../wasm/toolchain/debian.mjs';
import { condaPrefix } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';

const unitsFolder = path.join(root, 'build/tidy');

function compilerFlags() {
  const folder = build('wasm-dev', 'weft_schemas');
  const common = [
    ...['-std=c++20', '-Wall', '-Wextra', '-Wno-missing-field-initializers', '-ferror-limit=0'],
    ...['core/include', 'core', 'wasm', 'tests/core', 'tests/kernels', 'tests/random'].map(
      (name) => `-I${path.join(root, name)}`,
    ),
    ...['generated', 'packages'].map((name) => `-isystem${path.join(folder, name)}`),
  ];
  if (isDebian12()) common.push(`-isystem${path.join(debianFiles('armnn'), 'usr/include')}`);
  const emscripten = runTool('em++', ['--cflags', '-fwasm-exceptions', '-msimd128'], { stdio: 'pipe' });
  return {
    native: [...common, `--config=${path.join(condaPrefix('toolchain'), 'bin/x86_64-conda-linux-gnu-clang++.cfg')}`],
    wasm: [
      ...common,
      `-isystem${path.join(folder, 'wasm-packages')}`,
      '-fwasm-exceptions',
      '-msimd128',
      ...emscripten.trim().split(' '),
    ],
  };
}

/** What a file declares in its unnamed namespaces. clang-format starts each such declaration in the first column. */
function localNames(source) {
  const blocks = source.match(/^namespace \{$.*?^\} {2}\/\/ namespace$/gms) ?? [];
  const declaration = /^(?:(?:struct|class|enum class|using) ([A-Z]\w*)|\w[^=(\n]*? (\w+)(?:\(|\[| =))/gm;
  return new Set([...blocks.join('\n').matchAll(declaration)].map((match) => match[1] ?? match[2]));
}

/** Copies files for one unit. A local name that several of them declare gets each file's number. */
function writeCopies(files) {
  const sources = files.map((file) => readFileSync(path.join(root, file), 'utf8'));
  const locals = sources.map(localNames);
  return files.map((file, i) => {
    const shared = [...locals[i]].filter((name) => locals.some((other, j) => j !== i && other.has(name)));
    const unqualified = /(?<!::|\.|->)\b\w+/g;
    const copy = path.join(unitsFolder, file);
    mkdirSync(path.dirname(copy), { recursive: true });
    writeFileSync(
      copy,
      sources[i].replace(unqualified, (name) => (shared.includes(name) ? `${name}${i}` : name)),
    );
    return `#include "${copy}"  // NOLINT\n`;
  });
}

function checkUnit(unit, files, flags) {
  writeFileSync(unit, writeCopies(files).join(''));
  const program = path.join(condaPrefix('toolchain'), 'bin/clang-tidy');
  const neighbours = `-iquote${path.join(root, path.dirname(files[0]))}`;
  return new Promise((resolve) =>
    execFile(program, ['--quiet', unit, '--', neighbours, ...flags], { maxBuffer: Infinity }, (error, stdout, stderr) =>
      resolve({ passed: !error, output: (stdout || stderr).replaceAll(unitsFolder, path.resolve(root)) }),
    ),
  );
}

/** Files that compile alone may still clash in one unit. Those that the errors point at are set apart. */
function splitOnClash(files, output) {
  const errors = output.split('\n').filter((line) => line.endsWith('[clang-diagnostic-error]'));
  if (errors.length === 0 || files.length === 1) return undefined;
  let apart = files.filter((file) => errors.some((line) => line.startsWith(`${path.join(root, file)}:`)));
  if (apart.length === 0 || apart.length === files.length) apart = files.slice(0, files.length >> 1);
  return [apart, files.filter((file) => !apart.includes(file))];
}

export async function clangTidy(sources) {
  const flags = compilerFlags();
  rmSync(unitsFolder, { recursive: true, force: true });
  mkdirSync(unitsFolder);
  const folders = new Set(sources.map((file) => path.dirname(file)));
  if (!isDebian12() && folders.delete('tests/node/armnn'))
    console.log('tests/node/armnn is left out: it needs Debian 12');
  const queue = [...folders].map((folder) => sources.filter((file) => path.dirname(file) === folder));
  queue.sort((a, b) => a.length - b.length);
  let failures = 0;
  async function work(_, worker) {
    for (let files; (files = queue.pop());) {
      const target = /^(wasm|tests\/(gpu|kernels|random))\//.test(files[0]) ? 'wasm' : 'native';
      const { passed, output } = await checkUnit(path.join(unitsFolder, `${worker}.cpp`), files, flags[target]);
      if (passed) continue;
      const parts = splitOnClash(files, output);
      if (parts) {
        queue.push(...parts);
      } else {
        console.error(output);
        failures++;
      }
    }
  }
  await Promise.all(Array.from({ length: os.availableParallelism() }, work));
  if (failures) throw new Error('clang-tidy found faults');
}
