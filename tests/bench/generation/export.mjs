// The language model as its users export it: with Optimum, and onnxruntime's quantizers.
import path from 'node:path';
import { cacheDir, ensureInstalled } from '../../../wasm/toolchain/cache.mjs';
import { ONNX_EXPORTERS, pytorchPython } from '../../../wasm/toolchain/packages.mjs';
import { run, toStderr } from '../../../wasm/toolchain/process.mjs';

const REPOSITORY = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const EXPORTER = [
  // Without it, Optimum writes a tied weight twice.
  'accelerate==1.16.0',
  'optimum-onnx==0.1.0',
  'transformers==4.57.6',
  ...ONNX_EXPORTERS,
];

export const MODEL = 'smollm2';

/** The folder that holds the folder MODEL. */
export function exportModel() {
  const folder = path.join(cacheDir, 'exports', MODEL);
  ensureInstalled(folder, [REPOSITORY, ...EXPORTER].join(' '), () => {
    const script = path.join(import.meta.dirname, 'export.py');
    run(pytorchPython(EXPORTER), ['-B', script, REPOSITORY, folder], { stdio: toStderr });
  });
  return path.dirname(folder);
}
