// The project's CMake builds, on the pinned toolchain.
import os from 'node:os';
import path from 'node:path';
import { cacheDir, ensureInstalled } from './cache.mjs';
import { debianFiles, isDebian12 } from './debian.mjs';
import { condaPrefix, npmModules } from './packages.mjs';
import { root, run, toStderr } from './process.mjs';

export const SANITIZER_FLAGS = '-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer';

// With libFuzzer's counters, so that the tests and the fuzzer share one library.
const NATIVE_FLAGS = `-gline-tables-only -D_GLIBCXX_ASSERTIONS ${SANITIZER_FLAGS} -fsanitize=fuzzer-no-link`;

// Engines compile a function when it is first called, and V8 optimizes a large one after a few hundred calls. Both
// optimizers would merge any function into its only caller, which slows a first load. LLVM's bonus for that is fixed,
// so its costs are set to 50 times the usual, which leaves the bonus worth 60 instructions.
const SMALL_FUNCTIONS = {
  llvm: ['-inline-instr-cost=250', '-inline-call-penalty=1250', '-inline-threshold=250'],
  binaryen: '-ocimfs=30',
};

// A tiny function costs more to compile and call than to repeat.
const INLINE_TINY_FUNCTIONS = '-aimfs=7';

// The first kilobyte is the far end of the stack. Knowing that, Binaryen folds small offsets into loads and stores.
const FOLD_OFFSETS = '--low-memory-unused';

export const BINARYEN_PASSES = [SMALL_FUNCTIONS.binaryen, INLINE_TINY_FUNCTIONS, FOLD_OFFSETS, '-Oz'];

const RELEASE_FLAGS = ['-Oz', ...SMALL_FUNCTIONS.llvm.map((option) => `-mllvm ${option}`), '-flto -DNDEBUG'].join(' ');

const RELEASE_LINK_FLAGS = [
  // Emscripten warns of any Binaryen but the one that it was released with.
  '-Wno-version-check',
  ...SMALL_FUNCTIONS.llvm.map((option) => `-Wl,-mllvm,${option}`),
  `-sBINARYEN_EXTRA_PASSES=${BINARYEN_PASSES.join()}`,
].join(' ');

const BUILDS = {
  native: { compile: `-O0 ${NATIVE_FLAGS}`, link: '-fuse-ld=lld' },
  // For long runs of the fuzzer: slower to compile, and several times as fast.
  'native-fast': { compile: `-O1 ${NATIVE_FLAGS}`, link: '-fuse-ld=lld' },
  // Below -O2, Emscripten skips Binaryen's optimizer, and a link takes seconds.
  'wasm-dev': { compile: '-O1', link: '--profiling-funcs' },
  'wasm-release': { compile: RELEASE_FLAGS, link: RELEASE_LINK_FLAGS },
};

/** @typedef {keyof typeof BUILDS} Build */

/**
 * Runs one of the toolchain's programs. Only they get its folder on PATH, since it holds a Node of its own.
 * @param {string} name
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function runTool(name, args, options = {}) {
  const bin = path.join(condaPrefix('toolchain'), 'bin');
  const env = {
    ...process.env,
    PATH: [bin, path.join(condaPrefix('launcher'), 'bin'), process.env.PATH].join(path.delimiter),
    EM_BINARYEN_ROOT: condaPrefix('binaryen'),
    // One compiler cache serves every checkout, and the temporary clone of a git install.
    CCACHE_DIR: path.join(cacheDir, 'ccache'),
    CCACHE_BASEDIR: root,
    CCACHE_NOHASHDIR: '1',
    CCACHE_PCH_EXTSUM: '1',
    CCACHE_MAXSIZE: '2G',
    CCACHE_SLOPPINESS: 'pch_defines,time_macros,include_file_mtime,include_file_ctime',
  };
  return run(path.join(bin, name), args, { env, ...options });
}

/** In which the native programs name the functions in their reports. */
export function sanitizerEnvironment() {
  const ASAN_SYMBOLIZER_PATH = path.join(condaPrefix('toolchain'), 'bin/llvm-symbolizer');
  return { ASAN_SYMBOLIZER_PATH, UBSAN_OPTIONS: 'print_stacktrace=1', ...process.env };
}

/** A folder of GoogleTest's sources, or '' to have CMake download the same release from its makers. */
function googleTestSources() {
  if (process.env.WEFTNN_GOOGLETEST) return path.resolve(process.env.WEFTNN_GOOGLETEST);
  return isDebian12() ? path.join(debianFiles('googletest'), 'usr/src/googletest') : '';
}

/**
 * Configures a build, unless it already has these settings, and returns its folder.
 * @param {Build} name
 */
export function configure(name) {
  npmModules('.');
  const folder = path.join(root, 'build', name);
  const settings = {
    CMAKE_PREFIX_PATH: condaPrefix('toolchain'),
    CMAKE_CXX_COMPILER_LAUNCHER: path.join(root, 'wasm/toolchain/compile.sh'),
    CMAKE_CXX_FLAGS: BUILDS[name].compile,
    CMAKE_EXE_LINKER_FLAGS: BUILDS[name].link,
    CMAKE_EXPORT_COMPILE_COMMANDS: 'ON',
    WEFT_BUILD_TESTS: name === 'wasm-release' ? 'OFF' : 'ON',
    ...(name === 'wasm-dev' && { FETCHCONTENT_SOURCE_DIR_GOOGLETEST: googleTestSources() }),
  };
  const args = ['-S', root, '-B', folder, '-G', 'Ninja', '--log-level=WARNING'];
  args.push(...Object.entries(settings).map(([key, value]) => `-D${key}=${value}`));
  ensureInstalled(folder, args.join(' '), () => {
    if (name.startsWith('native')) runTool('cmake', [...args, '-DCMAKE_CXX_COMPILER=clang++']);
    else runTool('emcmake', ['cmake', ...args]);
  });
  return folder;
}

/**
 * Builds CMake targets, and returns the build's folder.
 * @param {Build} name
 * @param {...string} targets
 */
export function build(name, ...targets) {
  const folder = configure(name);

  runTool('ninja', ['-C', folder, '-j', String(os.availableParallelism()), ...targets], { stdio: toStderr });
  return folder;
}
