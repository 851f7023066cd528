// Installing pinned packages from conda-forge, PyPI and npm.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { cacheDir, ensureInstalled } from './cache.mjs';
import { findOnPath, root, run, toStderr } from './process.mjs';

const CONDA_PINS = {
  toolchain: [
    'emscripten=4.0.9',
    'clang-tools=21.1.8',
    'compiler-rt=21.1.8',
    'cmake=4.4.4',
    'ninja=1.13.2',
    'flatbuffers=25.12.19',
    'gtest=1.18.0',
  ],
  // Apart from the toolchain, whose emscripten package pins a Binaryen too old to optimize its output.
  binaryen: ['binaryen=121'],
  launcher: ['ccache=4.14'],
  // An emulator of Arm, and the libraries that an Arm program needs.
  arm: ['qemu-execve-aarch64=10.2.2', 'sysroot_linux-aarch64=2.28', 'libgcc-devel_linux-aarch64=16.2.0'],
  // A software Vulkan driver, for the GPU's tests.
  lavapipe: ['mesa-lavapipe=26.2.3', 'libvulkan-loader=1.4.357.0'],
  // The toolchain's Python is newer than the wheels that the tests use.
  python: ['python=3.12', 'pip'],
  // To export models. PyPI's build would bring gigabytes of CUDA.
  pytorch: ['python=3.12', 'pip', 'pytorch-cpu=2.13.0'],
};

/**
 * The prefix that holds a group of conda-forge packages.
 * @param {keyof typeof CONDA_PINS} name
 */
export function condaPrefix(name) {
  const prefix = path.join(cacheDir, name);
  ensureInstalled(prefix, CONDA_PINS[name].join(' '), () => {
    const conda = findOnPath('micromamba', 'mamba', 'conda') ?? process.env.MAMBA_EXE ?? process.env.CONDA_EXE;
    if (!conda) throw new Error('Building weftnn needs micromamba or conda on PATH, to install its compilers.');
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    run(conda, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...CONDA_PINS[name]], {
      stdio: toStderr,
    });
  });
  return prefix;
}

/**
 * @param {string[]} requirements
 * @param {string[]} flags
 */
function pipInstall(requirements, flags) {
  const folder = path.join(cacheDir, 'pypi', [...requirements, ...flags].join('+').replaceAll('==', '-'));
  ensureInstalled(folder, requirements.join(' '), () => {
    const quiet = ['--quiet', '--disable-pip-version-check', '--root-user-action=ignore', '--no-compile'];
    run(pythonPath(), ['-m', 'pip', 'install', ...quiet, ...flags, '--target', folder, ...requirements], {
      stdio: toStderr,
    });
  });
  return folder;
}

function pythonPath() {
  return path.join(condaPrefix('python'), 'bin/python');
}

/**
 * The folder that holds one PyPI package's files, without its dependencies.
 * @param {string} requirement such as `onnx==1.21.0`
 */
export function pypiFiles(requirement) {
  return pipInstall([requirement], ['--no-deps']);
}

/**
 * Runs Python with these pinned PyPI packages importable, and returns what it prints.
 * @param {string[]} requirements
 * @param {string[]} args
 * @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function runPython(requirements, args, options = {}) {
  const env = { ...process.env, PYTHONPATH: pipInstall(requirements, []), PYTHONNOUSERSITE: '1' };
  return run(pythonPath(), ['-B', ...args], { env, stdio: 'pipe', maxBuffer: Infinity, ...options });
}

/** What PyTorch's ONNX exporters need. */
export const ONNX_EXPORTERS = ['onnx==1.24.0', 'onnx-ir==1.1.0', 'onnxruntime==1.32.0', 'onnxscript==0.7.2'];

/**
 * The path of a Python that has PyTorch and these pinned PyPI packages.
 * @param {string[]} requirements
 */
export function pytorchPython(requirements) {
  const python = path.join(condaPrefix('pytorch'), 'bin/python');
  // Beside PyTorch, where pip sees that it has that already.
  const quiet = ['--quiet', '--disable-pip-version-check', '--root-user-action=ignore'];
  run(python, ['-m', 'pip', 'install', ...quiet, ...requirements], { stdio: toStderr });
  return python;
}

/**
 * Installs what a folder's package-lock.json lists, and returns its node_modules.
 * @param {string} folder relative to the checkout's root
 * @param {string[]} [moreFlags] for `npm ci`
 */
export function npmModules(folder, moreFlags = []) {
  const cwd = path.join(root, folder);
  const modules = path.join(cwd, 'node_modules');
  ensureInstalled(modules, readFileSync(path.join(cwd, 'package-lock.json'), 'utf8'), () => {
    // Without scripts, or the root's `postprepare` would start a second build. The other flags undo what an outer npm
    // command may have passed down through the environment.
    const flags = ['--ignore-scripts', '--include=dev', '--no-global', '--no-dry-run', '--no-audit', '--no-fund'];
    run('npm', ['ci', '--prefix', cwd, ...flags, ...moreFlags], { cwd, stdio: toStderr });
  });
  return modules;
}

/**
 * Loads a package that a folder's package.json lists, installing it first if need be.
 * @param {string} folder relative to the checkout's root
 * @param {string} name
 */
export function requireFrom(folder, name) {
  return createRequire(npmModules(folder))(name);
}
