import { readFileSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { OPTIONAL_ENTRIES, RUNTIME_ENTRIES } from '../../wasm/toolchain/bundle.mjs';

const scripts = (entries) => entries.map((entry) => `${entry}.js`);
const measure = (dist, files) => files.map((file) => [file, gzipSync(readFileSync(path.join(dist, file))).length]);

/** The gzipped bytes of each file that a page can fetch, with threads and `worker: true`. It takes one of the cores. */
export const downloadSizes = (dist) => measure(dist, [...scripts(RUNTIME_ENTRIES), 'core-threads.wasm']);

/** What a page that asks for the GPU fetches besides. */
export const gpuSize = (dist) => measure(dist, ['gpu.wasm'])[0][1];

/** The same for the rare operators, and for the entries that no model needs. */
export const optionalSizes = (dist) => measure(dist, ['operators.wasm', ...scripts(OPTIONAL_ENTRIES)]);
