import type { LoadOptions, RuntimeOptions } from '../index.js';
import { type WebGpuFlags, webgpu } from './webgpu.js';

export interface Env {
  wasm: {
    /** The most threads that a session uses. 0 leaves it to weftnn. */
    numThreads?: number;
    /** Runs sessions in a worker. */
    proxy?: boolean;
    /** 'fixed' and false leave out relaxed SIMD. */
    simd?: boolean | 'fixed' | 'relaxed';
    /** These concern onnxruntime's own files, and have no effect. */
    wasmPaths?: string | { wasm?: URL | string; mjs?: URL | string };
    wasmBinary?: ArrayBufferLike | Uint8Array;
    initTimeout?: number;
    trace?: boolean;
  };
  webgpu: WebGpuFlags;
  /** Options for weftnn's `load`, such as `wasm` or `customOperators`. */
  weftnn: LoadOptions & RuntimeOptions;
  /** `common` is the release of onnxruntime-common whose API this follows. */
  readonly versions: { readonly common: string; readonly web?: string; readonly node?: string };
  /** The rest have no effect. */
  logLevel?: 'verbose' | 'info' | 'warning' | 'error' | 'fatal';
  debug?: boolean;
  trace?: boolean;
  webgl: Record<string, unknown>;
}

export const env: Env = {
  wasm: {},
  weftnn: {},
  // Given a version of onnxruntime-web, transformers.js would download that release's wasm.
  versions: { common: '1.31.1' },
  logLevel: 'warning',
  webgl: {},
  webgpu,
};
