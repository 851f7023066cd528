// Runs every check, or the named one, on the whole tree or the named files and folders. --fix formats instead.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { runTool } from '../../wasm/toolchain/cmake.mjs';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { listTree, main, root, run } from '../../wasm/toolchain/process.mjs';
import { clangTidy } from './clang-tidy.mjs';
import { checkImports } from './imports.mjs';

const { values, positionals } = parseArgs({ options: { fix: { type: 'boolean' } }, allowPositionals: true });
const runBin = (folder, name, args) => run(path.join(npmModules(folder), '.bin', name), args);

/** Typed checks read the generated sources and the package's declarations. */
function prepareTypes() {
  if (!existsSync(path.join(root, 'dist/index.d.ts'))) run(process.execPath, ['wasm/toolchain/build.mjs', '--dev']);
  npmModules('demo');
}

const formatters = {
  'clang-format': {
    pattern: /\.(h|cpp)$/,
    check: (files) => runTool('clang-format', [...(values.fix ? ['-i'] : ['--dry-run', '--Werror']), ...files]),
  },
  prettier: {
    pattern: /\.([cm]?js|tsx?|css|html)$/,
    check: (files) =>
      runBin('tests/lint', 'prettier', [values.fix ? '--write' : '--check', '--log-level=warn', ...files]),
  },
};

const linters = {
  tsc: {
    pattern: /\.(mjs|tsx?)$/,
    check() {
      prepareTypes();
      for (const project of ['.', 'web', 'demo']) runBin('.', 'tsc', ['--noEmit', '-p', project]);
    },
  },
  eslint: {
    pattern: /\.([cm]?js|tsx?)$/,
    check(files) {
      prepareTypes();
      runBin('tests/lint', 'eslint', ['--config', 'tests/lint/eslint.config.mjs', '--max-warnings=0', ...files]);
    },
  },
  imports: {
    pattern: /^web\/src\//,
    check() {
      prepareTypes();
      checkImports();
    },
  },
  'clang-tidy': { pattern: /\.cpp$/, check: clangTidy },
};

const checks = values.fix ? formatters : { ...formatters, ...linters };
const names = Object.hasOwn(checks, positionals[0]) ? [positionals.shift()] : Object.keys(checks);
await main(async () => {
  const tree = listTree(positionals);
  for (const name of names) {
    const files = tree.filter((file) => checks[name].pattern.test(file));
    console.log(`${name}: ${files.length} files`);
    // Each in a `main` of its own, so that one run shows every check's findings.
    if (files.length) await main(() => checks[name].check(files));
  }
});
