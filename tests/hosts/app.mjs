// Small apps with the packed package installed. They lie under this folder, where they find its bundlers.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { openPage } from '../browser/chromium.mjs';
import { assertEveryWay, faceModel } from '../browser/face-model.mjs';
import { rareOperator } from '../node/onnx-writer.mjs';
import { networkOf, relu } from '../node/support.mjs';
import { installApp, userEnv } from '../package/tarball.mjs';
import { assertCompiledOutcome } from './compiled-face.mjs';

export const ISOLATED = { 'Cross-Origin-Opener-Policy': 'same-origin', 'Cross-Origin-Embedder-Policy': 'require-corp' };

const HANG_MS = 300_000;
const env = { ...userEnv, NEXT_TELEMETRY_DISABLED: '1', NEXT_IGNORE_INCORRECT_LOCKFILE: '1' };

export const toolPath = (file) => path.join(npmModules('tests/hosts'), file);

/** A copy of apps/`kind`, in a folder of this name. */
export function createApp(kind, name = kind) {
  const folders = ['shared', kind].map((folder) => `tests/hosts/apps/${folder}`);
  const app = installApp(path.join(import.meta.dirname, 'build', name), folders);
  cpSync(faceModel, path.join(app, 'public/face.tflite'));
  writeFileSync(path.join(app, 'public/rare.onnx'), rareOperator());
  writeFileSync(path.join(app, 'public/relu.weft'), networkOf({ shape: [2] }, relu).serialize());
  return app;
}

/** For what runInPage gives. */
export function assertPageOutcome(outcome) {
  assertEveryWay(outcome);
  assertCompiledOutcome(outcome.compiled);
  assert.deepEqual(outcome.rare, Array(2).fill([0, 1]));
  assert.deepEqual(outcome.onGpu, [
    [0, 2],
    [0, 2],
  ]);
}

export function assertNoWarnings(output) {
  assert.doesNotMatch(output, /warn|error|⚠|\(!\)|externalized|weftnn\/dist|does(n't| not) exist/i);
}

/** Runs a tool to its end, and returns all that it printed. */
export function runTool(app, tool, ...args) {
  const { status, stdout, stderr } = spawnSync(toolPath(tool), args, {
    cwd: app,
    env,
    encoding: 'utf8',
    timeout: HANG_MS,
    killSignal: 'SIGKILL',
  });
  assert.equal(status, 0, `${stdout}${stderr}`);
  return stdout + stderr;
}

/** Starts a server that prints its address, for the length of a test. `output` goes on growing. */
export async function startServer(t, app, tool, ...args) {
  const child = spawn(toolPath(tool), args, { cwd: app, env });
  const exited = once(child, 'exit');
  t.after(() => child.kill('SIGKILL') && exited);
  const server = { output: '' };
  server.url = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (text) => {
        const address = /http:\/\/127\.0\.0\.1:\d+(?=\D)/.exec((server.output += text));
        if (address) resolve(`${address[0]}/`);
      });
    }
    exited.then(() => reject(new Error(server.output)), reject);
  });
  return server;
}

/** What an app's page shows, and all that it logs or throws. */
export async function visit(browser, url) {
  const { page, messages } = await openPage(browser, url);
  const text = await page.textContent('output').catch((cause) => {
    throw new Error(`the page showed nothing: ${messages.join('\n')}`, { cause });
  });
  await page.close();
  return { outcome: JSON.parse(text), messages };
}
