// Runs one suite, passing it the remaining arguments, or every suite when none is named. `quick` is a selection.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { build, runTool, sanitizerEnvironment } from '../wasm/toolchain/cmake.mjs';
import { main, root, run } from '../wasm/toolchain/process.mjs';
import { runAgainstInstall } from './install/installed.mjs';

const node = (...args) => run(process.execPath, args);

/** Node's test runner on the named test files, or on all of a folder's. */
function nodeTests(folder, args) {
  const flags = args.filter((arg) => arg.startsWith('-'));
  const named = args.filter((arg) => !arg.startsWith('-'));
  const all = () => readdirSync(path.join(root, folder)).filter((file) => file.endsWith('.test.mjs'));
  const files = named.length ? named : all().map((file) => path.join(folder, file));
  if (files.length === 0) throw new Error(`${folder} has no tests`);
  node('--test', '--test-reporter=spec', ...flags, ...files);
}

function wasmProgram(target, args) {
  const program = path.join(build('wasm-dev', target), `tests/${target}.cjs`);
  // The toolchain's Node has relaxed SIMD, which Node 20 lacks.
  runTool('node', [program, ...args]);
}

async function chromiumTests(folder, args) {
  // Installed once, ahead of the test files that run side by side.
  (await import('./browser/chromium.mjs')).chromiumPath();
  nodeTests(folder, args);
}

const suites = {
  core(args) {
    const program = path.join(build('native', 'core_tests'), 'tests/core_tests');
    run(program, ['--gtest_brief=1', ...args], { env: sanitizerEnvironment() });
  },

  fuzz: (args) => node('tests/fuzz/run.mjs', ...args),

  install() {
    runAgainstInstall('tests/install', 'example');
    runAgainstInstall('tests/install/headers', 'headers');
  },

  kernels: (args) => wasmProgram('kernel_tests', ['--gtest_brief=1', ...args]),

  random: (args) => wasmProgram('random_networks', args),

  node: (args) => nodeTests('tests/node', args),

  arm: (args) => nodeTests('tests/arm', args),

  async browser(args) {
    (await import('./browser/engines.mjs')).installEngines();
    await chromiumTests('tests/browser', args);
  },

  async gpu(args) {
    const { gpuSuite } = await import('./gpu/suite.mjs');
    await gpuSuite(args, (more) => chromiumTests('tests/gpu', more));
  },

  hosts: (args) => chromiumTests('tests/hosts', args),

  ort: (args) => nodeTests('tests/ort', args),

  docs: (args) => chromiumTests('tests/docs', args),

  package: (args) => nodeTests('tests/package', args),

  exporters: (args) => nodeTests('tests/exporters', args),
};

/** It installs PyTorch, which takes 2 GB, so it runs only when it is named. */
const ON_REQUEST = 'exporters';

/** Those in tests/node that take a few seconds at most, and download no model. */
const QUICK_NODE_TESTS = `arguments custom-operator debugging layer-reference load network onnx-conformance onnx-noise
  onnx-operators onnx-reader quantization run state tflite tflite-operators weft-files`.split(/\s+/);

/** Everything here uses the one development build, so an edit is compiled once. */
function quickTests() {
  node('wasm/toolchain/build.mjs', '--dev');
  suites.kernels([]);
  suites.random(['0', '50']);
  suites.node(QUICK_NODE_TESTS.map((name) => `tests/node/${name}.test.mjs`));
}

await main(async () => {
  const [name, ...args] = process.argv.slice(2);
  if (name === 'quick') return quickTests();
  if (name) {
    if (!Object.hasOwn(suites, name)) throw new Error(`The suites are: ${Object.keys(suites).join(', ')}`);
    return suites[name](args);
  }
  node('wasm/toolchain/build.mjs');
  for (const [title, suite] of Object.entries(suites)) {
    if (title === ON_REQUEST) continue;
    console.log(`\n# ${title} tests`);
    await suite([]);
  }
});
