// The script of a compiled model. It is bundled by itself, and the compiler puts the two constants below in front.
import { throwIfAborted, unlessAborted } from '../../base/abort.js';
import { WeftError, checkOptions, messageOf, wrongKind } from '../../base/errors.js';
import { type Description, type Parts, WEIGHTS_FILE } from './description.js';
import { type Urls, readOwnFile } from './files.js';
import { findHost, nameHost } from './host.js';
import { areOwnWeights, isOwnModule } from './machine.js';
import { CompiledModel } from './model.js';

declare const MODEL: Description;
declare const URLS: Urls;

interface FetchOptions {
  relaxedSimd?: boolean;
  signal?: AbortSignal;
}

export { WeftError };

async function fetchCode(allowsRelaxed: boolean, signal: AbortSignal | undefined): Promise<WebAssembly.Module> {
  try {
    const file = `${MODEL.modules[findHost(MODEL, allowsRelaxed)]}.wasm`;
    return await WebAssembly.compile(await readOwnFile(URLS, file, (bytes) => isOwnModule(bytes, MODEL), signal));
  } catch (cause) {
    if (cause instanceof WeftError) throw cause;
    const needs = "WebAssembly SIMD, and 'wasm-unsafe-eval' in a Content Security Policy's script-src";
    throw new WeftError('wasm-unavailable', `can't compile the model, which needs ${needs}: ${messageOf(cause)}`, {
      cause,
    });
  }
}

export async function fetchParts(options: FetchOptions = {}): Promise<Parts> {
  checkOptions(options, ['relaxedSimd', 'signal']);
  const { relaxedSimd = true, signal } = options;
  if (typeof relaxedSimd !== 'boolean') throw wrongKind("the option 'relaxedSimd'", 'true or false', relaxedSimd);
  throwIfAborted(signal);
  const fetching = Promise.all([
    readOwnFile(URLS, WEIGHTS_FILE, (bytes) => areOwnWeights(bytes, MODEL), signal),
    fetchCode(relaxedSimd, signal),
  ]);
  const [weights, wasm] = await unlessAborted(fetching, signal);
  return { wasm, weights };
}

export function loadSync(parts: Parts): CompiledModel {
  checkOptions(parts, ['wasm', 'weights']);
  return new CompiledModel(parts, MODEL);
}

export async function load(options?: FetchOptions): Promise<CompiledModel> {
  return loadSync(await fetchParts(options));
}

/** For workerd.js, which imports the probe with relaxed SIMD and the modules that it may choose. */
export function moduleFor(probe: WebAssembly.Module): string | undefined {
  return MODEL.modules[nameHost(probe, true, false)];
}
