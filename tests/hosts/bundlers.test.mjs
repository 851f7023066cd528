// Each bundler builds apps/bundled, which uses threads, a worker, the GPU and a compiled model, with no settings.
import assert from 'node:assert/strict';
import { cpSync, rmSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { pathToFileURL } from 'node:url';
import { requireFrom } from '../../wasm/toolchain/packages.mjs';
import { launchChromium } from '../browser/chromium.mjs';
import { assertFaceOutcome } from '../browser/face-model.mjs';
import { serve } from '../browser/server.mjs';
import { SWIFTSHADER_FLAGS } from '../gpu/swiftshader.mjs';
import { ISOLATED, assertNoWarnings, assertPageOutcome, createApp, runTool, startServer, visit } from './app.mjs';
import { addCompiledFace } from './compiled-face.mjs';

const app = addCompiledFace(createApp('bundled'));
const browser = await launchChromium(SWIFTSHADER_FLAGS);
after(() => browser.close());

async function assertRuns(url) {
  const { outcome, messages } = await visit(browser, url);
  assertPageOutcome(outcome);
  assert.deepEqual(
    messages.filter((message) => !message.startsWith('[vite] connect')),
    [],
  );
}

/** Only the bundler's output is served, from a folder of the site, whose URL this returns. */
async function assertBuildRuns(folder) {
  const headers = { ...ISOLATED, 'Content-Security-Policy': "script-src 'self' 'wasm-unsafe-eval' data:" };
  const url = `${await serve({ site: folder }, headers)}site/`;
  await assertRuns(url);
  return url;
}

const assertWorkletRuns = async (url) => assertFaceOutcome((await visit(browser, `${url}audio.html`)).outcome);

/** With the page and the model, for bundlers that handle only scripts. */
function outputFolder(name) {
  const folder = path.join(app, name);
  cpSync(path.join(app, 'public'), folder, { recursive: true });
  cpSync(path.join(app, 'index.html'), path.join(folder, 'index.html'));
  return folder;
}

// Up to version 7, Vite is built on esbuild and Rollup, and after that on Rolldown.
for (const vite of ['vite', 'vite7']) {
  test(`${vite}, in development`, async (t) => {
    rmSync(path.join(app, 'node_modules/.vite'), { recursive: true, force: true });
    const server = await startServer(t, app, `${vite}/bin/vite.js`, '--host=127.0.0.1');
    await assertRuns(server.url);
    await assertWorkletRuns(server.url);
    assertNoWarnings(server.output);
  });

  test(`${vite} build`, async () => {
    assertNoWarnings(runTool(app, `${vite}/bin/vite.js`, 'build', '--base=./', `--outDir=${vite}`));
    await assertWorkletRuns(await assertBuildRuns(path.join(app, vite)));
  });
}

for (const mode of ['development', 'production']) {
  test(`webpack, in ${mode}`, async () => {
    const folder = outputFolder(`webpack-${mode}`);
    const settings = { mode, context: app, entry: './main.js', devtool: false, output: { path: folder } };
    const { errors, warnings } = (await promisify(requireFrom('tests/hosts', 'webpack'))(settings)).toJson();
    // In production it gives a hint about every file over 244 KiB.
    const isSizeHint = ({ code }) => code === 'WARN_WEBPACK_ASSETS_OVER_SIZE_LIMIT';
    assert.deepEqual([...errors, ...warnings.filter((warning) => !isSizeHint(warning))], []);
    await assertBuildRuns(folder);
  });
}

for (const [name, settings] of [
  ['its defaults', {}],
  ['assets in a folder', { assetNames: 'assets/[hash]', minify: true, splitting: true }],
  ['a public path', { assetNames: '[ext]/[name]-[hash]', publicPath: '/site' }],
]) {
  test(`esbuild, with the plugin and ${name}`, async () => {
    const { weftnn } = await import(pathToFileURL(path.join(app, 'node_modules/weftnn/dist/esbuild/index.js')));
    const outdir = outputFolder(`esbuild-${name}`);
    const common = { absWorkingDir: app, entryPoints: ['main.js'], bundle: true, format: 'esm', outdir };
    const { warnings } = await requireFrom('tests/hosts', 'esbuild').build({
      ...common,
      ...settings,
      plugins: [weftnn()],
    });
    assert.deepEqual(warnings, []);
    await assertBuildRuns(outdir);
  });
}

test('a bundler that knows nothing of the files, when they are copied beside its output', async () => {
  const outdir = outputFolder('copied');
  runTool(app, 'esbuild/bin/esbuild', 'main.js', '--bundle', '--format=esm', `--outdir=${outdir}`);
  for (const file of [
    'core.wasm',
    'core-threads.wasm',
    'gpu.wasm',
    'operators.wasm',
    'kernel-worker.js',
    'model-worker.js',
  ]) {
    cpSync(path.join(app, 'node_modules/weftnn/dist', file), path.join(outdir, file));
  }
  cpSync(path.join(app, 'face'), outdir, { recursive: true });
  await assertBuildRuns(outdir);
});
