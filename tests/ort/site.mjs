// Bundles the apps in apps/, as they are or with the alias, and serves them with their models.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { cacheDir, ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { npmModules, requireFrom } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { huggingFace } from '../bench/models.mjs';
import { serve } from '../browser/server.mjs';

export const modules = npmModules('tests/ort/apps');
export const RUNTIMES = ['weftnn', 'onnxruntime-web'];
export const MINILM = 'Xenova/all-MiniLM-L6-v2';
const MINILM_FILES = [
  'config.json',
  'tokenizer.json',
  'tokenizer_config.json',
  'onnx/model.onnx',
  'onnx/model_quantized.onnx',
];

/** The folder under which transformers.js finds MINILM. */
export function modelFolder() {
  const folder = path.join(cacheDir, 'huggingface');
  ensureInstalled(path.join(folder, 'transformers-js.stamp'), MINILM_FILES.join(), () => {
    for (const file of MINILM_FILES) huggingFace(MINILM, file)();
  });
  return folder;
}

/** Returns the site's URL. It has `folders` too. */
export async function serveApp(app, runtime, folders, ...rest) {
  const outdir = path.join(root, 'build/ort-apps', app, runtime);
  rmSync(outdir, { recursive: true, force: true });
  mkdirSync(outdir, { recursive: true });
  await requireFrom('.', 'esbuild').build({
    absWorkingDir: root,
    entryPoints: { app: `tests/ort/apps/${app}.js` },
    outdir,
    bundle: true,
    minify: true,
    format: 'esm',
    logLevel: 'error',
    alias: runtime === 'weftnn' ? { 'onnxruntime-web': 'weftnn/ort' } : {},
  });
  // esbuild emits no assets.
  for (const file of ['core.wasm', 'gpu.wasm', 'operators.wasm'])
    symlinkSync(path.join(root, 'dist', file), path.join(outdir, file));
  const page = '<!doctype html><link rel="icon" href="data:,"><script type="module" src="app.js"></script>';
  writeFileSync(path.join(outdir, 'index.html'), page);
  return serve({ '': outdir, onnxruntime: path.join(modules, 'onnxruntime-web/dist'), ...folders }, ...rest);
}
