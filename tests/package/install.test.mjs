// Installs the package in an empty app outside the checkout, as a user would, and runs a model there.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { listTree, root } from '../../wasm/toolchain/process.mjs';
import { assertEveryWay, faceModel } from '../browser/face-model.mjs';
import { downloadSizes, gpuSize, optionalSizes } from './download.mjs';
import { installApp, runIn, tarball, userEnv } from './tarball.mjs';

const DOWNLOAD_BUDGET_BYTES = 480_000;
const BUDGET_WITH_GPU_BYTES = 620_000;
const APP_FOLDERS = ['tests/package/app', 'tests/hosts/apps/shared'];

const scratch = mkdtempSync(path.join(os.tmpdir(), 'weftnn-'));
after(() => rmSync(scratch, { recursive: true }));

function checkApp(app) {
  const installed = readdirSync(path.join(app, 'node_modules')).filter((name) => !name.startsWith('.'));
  assert.deepEqual(installed, ['weftnn']);
  assert.ok(!existsSync(path.join(app, 'node_modules/weftnn/core')), 'the package holds no sources');
  for (const script of ['import.mjs', 'require.cjs']) {
    // Nothing is printed but the outcomes, and the process ends by itself with a model and its workers still loaded.
    const options = { cwd: app, env: userEnv, encoding: 'utf8', timeout: 120_000 };
    const { status, stdout, stderr } = spawnSync(process.execPath, [script, faceModel], options);
    assert.deepEqual({ status, stderr }, { status: 0, stderr: '' });
    assertEveryWay(JSON.parse(stdout));
  }
  // The second is an older TypeScript, which has no types for WebGPU.
  for (const folder of ['.', 'tests/package']) {
    const tsc = path.join(npmModules(folder), '.bin/tsc');
    runIn(app, tsc, '--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022', 'typed.ts');
  }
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
  const app = installApp(path.join(scratch, 'from-tarball'), APP_FOLDERS);
  checkApp(app);
  const dist = path.join(app, 'node_modules/weftnn/dist');
  const sizes = downloadSizes(dist);
  const total = sizes.reduce((sum, [, bytes]) => sum + bytes, 0);
  const withGpu = total + gpuSize(dist);
  for (const [part, bytes] of [...sizes, ['in all', total], ['with gpu.wasm', withGpu], ...optionalSizes(dist)])
    t.diagnostic(`${part}: ${bytes} bytes gzipped`);
  assert.ok(total <= DOWNLOAD_BUDGET_BYTES, `a page may download ${total} bytes`);
  assert.ok(withGpu <= BUDGET_WITH_GPU_BYTES, `a page that uses the GPU may download ${withGpu} bytes`);
});

test('the package runs a model when installed from a git URL', () => {
  checkApp(installApp(path.join(scratch, 'from-git'), APP_FOLDERS, `git+${pathToFileURL(snapshot())}`));
});

test('npm finds no install script in the tarball to warn of', () => {
  const { scripts } = JSON.parse(runIn(scratch, 'tar', '-xOf', tarball(), 'package/package.json'));
  assert.deepEqual(
    Object.keys(scripts).filter((name) => /^((pre|post)?install|prepare)$/.test(name)),
    [],
  );
});

const check = (tool, ...args) => runIn(scratch, path.join(npmModules('tests/package'), '.bin', tool), ...args);

test('publint finds nothing in the tarball', () => {
  assert.match(check('publint', 'run', tarball(), '--strict'), /All good/);
});

test('the types resolve for every ES module consumer', () => {
  assert.match(check('attw', tarball(), '--profile=esm-only', '--no-definitely-typed'), /"weftnn"/);
});
