// An app on transformers.js, which knows nothing of weftnn.
import * as transformers from '@huggingface/transformers';
import * as ort from 'onnxruntime-web/webgpu';

const { env } = transformers;
Object.assign(env, {
  allowRemoteModels: false,
  allowLocalModels: true,
  localModelPath: '/models/',
  useBrowserCache: false,
});
// transformers.js points onnxruntime-web at a CDN. The same files are on this site.
const { wasm } = env.backends.onnx;
for (const [kind, url] of Object.entries(wasm.wasmPaths ?? {})) {
  wasm.wasmPaths[kind] = new URL(`/onnxruntime/${url.split('/').pop()}`, location).href;
}
wasm.numThreads = 1;

Object.assign(globalThis, { transformers, ort });
