// The language model as its users export it: with Optimum, and onnxruntime's quantizers.
import path from 'node:path';
import { cacheDir, ensureInstalled } from '../../../wasm/toolchain/cache.mjs';
import { condaPrefix } from '../../../wasm/toolchain/packages.mjs';
import { run, toStderr } from '../../../wasm/toolchain/process.mjs';

const REPOSITORY = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const EXPORTER = [
  // Without it, Optimum writes a tied weight twice.
  'accelerate==1.16.0',
  'optimum-onnx==0.1.0',
  'transformers==4.57.6',
  'onnx==1.24.0',
  'onnx-ir==1.1.0',
  'onnxruntime==1.32.0',
  'onnxscript==0.7.2',
];

export const MODEL = 'smollm2';

/** The folder that holds the folder MODEL. */
export function exportModel() {
  const folder = path.join(cacheDir, 'exports', MODEL);
  ensureInstalled(folder, [REPOSITORY, ...EXPORTER].join(' '), () => {
    const python = (...args) => run(path.join(condaPrefix('pytorch'), 'bin/python'), args, { stdio: toStderr });
    // Beside PyTorch, where pip sees that it has that already.
    python('-m', 'pip', 'install', '--quiet', '--root-user-action=ignore', ...EXPORTER);
    python('-B', path.join(import.meta.dirname, 'export.py'), REPOSITORY, folder);
  });
  return path.dirname(folder);
}
