import { WeftError, messageOf } from './errors.js';
import { type Source, openSource, readAll } from './source.js';

const compiled = new Map<boolean, Promise<WebAssembly.Module>>();

/** The core's module. Each of the package's own two is compiled once, and tried again if that fails. */
export async function compileCore(
  source: Source | WebAssembly.Module | undefined,
  forThreads: boolean,
): Promise<WebAssembly.Module> {
  if (typeof WebAssembly !== 'object') throw new WeftError('wasm-unavailable', 'this host has no WebAssembly');
  if (source instanceof WebAssembly.Module) return source;
  if (source !== undefined) return compile(source);
  let module = compiled.get(forThreads);
  if (!module) {
    module = compile(
      forThreads ? new URL('./core-threads.wasm', import.meta.url) : new URL('./core.wasm', import.meta.url),
    );
    module.catch(() => compiled.delete(forThreads));
    compiled.set(forThreads, module);
  }
  return module;
}

async function compile(source: Source): Promise<WebAssembly.Module> {
  const file = await openSource(source);
  // Streaming compiles during the download and lets the browser cache the code, but insists on this type.
  const canStream = file.response?.headers.get('content-type') === 'application/wasm';
  const bytes = canStream ? undefined : await readAll(file);
  if (bytes && String.fromCharCode(...bytes.subarray(0, 4)) !== '\0asm') {
    throw new WeftError('read-failed', `${file.name} is not weftnn's core.wasm: it may be a server's error page`);
  }
  try {
    return await (bytes ? WebAssembly.compile(bytes) : WebAssembly.compileStreaming(file.response as Response));
  } catch (cause) {
    const needs = "WebAssembly SIMD and exceptions, and 'wasm-unsafe-eval' in a Content Security Policy's script-src";
    throw new WeftError('wasm-unavailable', `can't compile ${file.name}, which needs ${needs}: ${messageOf(cause)}`, {
      cause,
    });
  }
}
