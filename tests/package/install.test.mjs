// Installs the package in an empty app outside the checkout, as a user would, and runs a model there.
import assert from 'node:assert/strict';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { listTree, root, run } from '../../wasm/toolchain/process.mjs';
import { assertFaceOutcome, faceModel } from '../browser/face-model.mjs';
import { downloadSizes, optionalSizes } from './download.mjs';

const DOWNLOAD_BUDGET_BYTES = 450_000;

const scratch = mkdtempSync(path.join(os.tmpdir(), 'weftnn-'));
after(() => rmSync(scratch, { recursive: true }));

// Without what `npm test` passes down, which would point npm back at the checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|cache))/.test(name)),
);
const runIn = (cwd, command, ...args) => run(command, args, { cwd, env, stdio: 'pipe', maxBuffer: Infinity });

function installApp(name, spec) {
  const app = path.join(scratch, name);
  cpSync(path.join(root, 'tests/package/app'), app, { recursive: true });
  cpSync(path.join(root, 'tests/browser/pages/face-case.js'), path.join(app, 'face-case.js'));
  writeFileSync(path.join(app, 'package.json'), '{ "private": true, "type": "module" }');
  runIn(app, 'npm', 'install', '--no-audit', '--no-fund', spec);
  return app;
}

function checkApp(app) {
  const installed = readdirSync(path.join(app, 'node_modules')).filter((name) => !name.startsWith('.'));
  assert.deepEqual(installed, ['weftnn']);
  assert.ok(!existsSync(path.join(app, 'node_modules/weftnn/core')), 'the package holds no sources');
  for (const script of ['import.mjs', 'require.cjs']) {
    assertFaceOutcome(JSON.parse(runIn(app, process.execPath, script, faceModel)));
  }
  const tsc = path.join(npmModules('.'), '.bin/tsc');
  runIn(app, tsc, '--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', 'typed.ts');
}

/** A repository of the working tree as it stands, so that uncommitted changes are tested too. */
function snapshot() {
  const repository = path.join(scratch, 'repository');
  for (const file of listTree()) cpSync(path.join(root, file), path.join(repository, file));
  const git = (...args) => runIn(repository, 'git', '-c', 'user.name=test', '-c', 'user.email=test@localhost', ...args);
  git('init');
  git('add', '.');
  git('commit', '--no-gpg-sign', '--no-verify', '--message=Snapshot');
  return repository;
}

test('the package runs a model when installed from `npm pack`, and keeps to its download budget', (t) => {
  const tarball = runIn(root, 'npm', 'pack', '--silent', '--pack-destination', scratch).trim().split('\n').at(-1);
  const app = installApp('from-tarball', path.join(scratch, tarball));
  checkApp(app);
  const dist = path.join(app, 'node_modules/weftnn/dist');
  const sizes = downloadSizes(dist);
  const total = sizes.reduce((sum, [, bytes]) => sum + bytes, 0);
  for (const [part, bytes] of [...sizes, ['in all', total], ...optionalSizes(dist)])
    t.diagnostic(`${part}: ${bytes} bytes gzipped`);
  assert.ok(total <= DOWNLOAD_BUDGET_BYTES, `a page may download ${total} bytes`);
});

test('the package runs a model when installed from a git URL', () => {
  checkApp(installApp('from-git', `git+${pathToFileURL(snapshot())}`));
});
