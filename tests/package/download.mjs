import { readFileSync, readdirSync } from 'node:fs';
import path from 'node:path';
import { gzipSync } from 'node:zlib';

/** The gzipped bytes of each file that a page can fetch, with threads and `worker: true`. It takes one of the cores. */
export function downloadSizes(dist) {
  // The glue is part of the bundle too.
  const files = readdirSync(dist).filter((file) => file.endsWith('.js') && file !== 'core.js');
  return [...files, 'core-threads.wasm'].map((file) => [file, gzipSync(readFileSync(path.join(dist, file))).length]);
}
