// Where the package's other files are. Bundlers look for `new URL` with a literal, and put in the URL of their copy.
import { nodeModules } from '../base/node.js';

/** The options in which a user can give these files instead. */
export const FILE_OPTIONS = ['gpuWasm', 'operatorsWasm', 'wasm'] as const;

/** A base URL in the package's own folder, if a bundler has left URLs that lead nowhere. */
export function folderLeftBehind(): URL | string | undefined {
  const core = new URL('./core.wasm', import.meta.url);
  // Next.js on webpack gives its server the path that a page would fetch, but keeps this module's true URL.
  if (!core.protocol && nodeModules()) return import.meta.url;
  // Up to version 7, Vite's development server moves this module and leaves the URLs as they were.
  return core.pathname.endsWith('/.vite/deps/core.wasm') ? new URL('../../weftnn/dist/', core) : undefined;
}

export function coreUrl(forThreads: boolean): URL {
  const folder = folderLeftBehind();
  if (folder) return new URL(forThreads ? 'core-threads.wasm' : 'core.wasm', folder);
  return forThreads ? new URL('./core-threads.wasm', import.meta.url) : new URL('./core.wasm', import.meta.url);
}

export function sideModuleUrl(name: 'gpu' | 'operators'): URL {
  const folder = folderLeftBehind();
  if (folder) return new URL(`${name}.wasm`, folder);
  return name === 'gpu' ? new URL('./gpu.wasm', import.meta.url) : new URL('./operators.wasm', import.meta.url);
}
