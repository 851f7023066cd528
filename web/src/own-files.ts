// Where the package's other files are. Bundlers look for `new URL` with a literal, and put in the URL of their copy.

/**
 * The package's folder, if this module has been moved away from its files. Up to version 7, Vite's development server
 * does that, and leaves the URLs as they were.
 */
export function folderLeftBehind(): URL | undefined {
  const core = new URL('./core.wasm', import.meta.url);
  return core.pathname.endsWith('/.vite/deps/core.wasm') ? new URL('../../weftnn/dist/', core) : undefined;
}

export function coreUrl(forThreads: boolean): URL {
  const folder = folderLeftBehind();
  if (folder) return new URL(forThreads ? 'core-threads.wasm' : 'core.wasm', folder);
  return forThreads ? new URL('./core-threads.wasm', import.meta.url) : new URL('./core.wasm', import.meta.url);
}
