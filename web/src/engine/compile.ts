import { WeftError, messageOf } from '../base/errors.js';
import { coreUrl } from './own-files.js';
import { Downloads } from '../sources/downloads.js';
import { readAll } from '../sources/open-file.js';
import { type Source, openSource } from '../sources/source.js';

const compiled = new Map<boolean, Promise<WebAssembly.Module>>();

/** The core's module. Each of the package's own two is compiled once, and tried again if that fails. */
export async function compileCore(
  source: Source | WebAssembly.Module | undefined,
  forThreads: boolean,
  downloads: Downloads,
): Promise<WebAssembly.Module> {
  if (typeof WebAssembly !== 'object') throw new WeftError('wasm-unavailable', 'this host has no WebAssembly');
  if (source instanceof WebAssembly.Module) return source;
  if (source !== undefined) return compile(source, downloads);
  let module = compiled.get(forThreads);
  if (!module) {
    module = compileOwn(forThreads);
    module.catch(() => compiled.delete(forThreads));
    compiled.set(forThreads, module);
  }
  return module;
}

async function compileOwn(forThreads: boolean): Promise<WebAssembly.Module> {
  // Every load shares this download, so none of them may stop it.
  const downloads = new Downloads();
  try {
    return await compile(coreUrl(forThreads), downloads);
  } catch (cause) {
    downloads.stop();
    // A host with no URLs fails before there is anything to read.
    const code = cause instanceof WeftError ? cause.code : 'read-failed';
    if (code !== 'read-failed') throw cause;
    const advice = "if the host or a bundler has lost weftnn/core.wasm, give it in the option 'wasm'";
    throw new WeftError(code, `${messageOf(cause)} (${advice})`, { cause });
  }
}

async function compile(source: Source, downloads: Downloads): Promise<WebAssembly.Module> {
  const file = await openSource(source, downloads);
  const { name, contentType } = file.facts;
  // Streaming compiles during the download and lets the browser cache the code, but insists on this type.
  const canStream = file.fetched && contentType === 'application/wasm';
  const bytes = canStream ? undefined : await readAll(file);
  const notWasm = () =>
    new WeftError('read-failed', `${name} is not weftnn's core.wasm: it may be a server's error page`);
  if (bytes && String.fromCharCode(...bytes.subarray(0, 4)) !== '\0asm') throw notWasm();
  try {
    return await (bytes ? WebAssembly.compile(bytes) : WebAssembly.compileStreaming(file.fetched as Response));
  } catch (cause) {
    // A stream's first bytes are gone by now, but each engine names them.
    if (/magic|0asm/.test(messageOf(cause))) throw notWasm();
    const needs = "WebAssembly SIMD and exceptions, and 'wasm-unsafe-eval' in a Content Security Policy's script-src";
    throw new WeftError('wasm-unavailable', `can't compile ${name}, which needs ${needs}: ${messageOf(cause)}`, {
      cause,
    });
  }
}
