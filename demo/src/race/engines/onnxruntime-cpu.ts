// Its smallest build, which has the CPU alone.
import scriptUrl from 'onnxruntime-web/ort-wasm-simd-threaded.mjs?url';
import wasmUrl from 'onnxruntime-web/ort-wasm-simd-threaded.wasm?url';
import * as ort from 'onnxruntime-web/wasm';
import { engineOf } from './onnxruntime.js';

export const engine = engineOf(ort, wasmUrl, scriptUrl);
