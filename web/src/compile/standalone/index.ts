// The script of a compiled model. It is bundled by itself, and the compiler puts the two constants below in front.
import { throwIfAborted, unlessAborted } from '../../base/abort.js';
import { WeftError, checkOptions, messageOf, wrongKind } from '../../base/errors.js';
import { type Description, type Parts, WEIGHTS_FILE } from './description.js';
import { type Bytes, OwnFile, type Urls } from './files.js';
import { findHost, nameHost } from './host.js';
import { Machine, endsInFingerprint } from './machine.js';
import { CompiledModel } from './model.js';

declare const MODEL: Description;
declare const URLS: Urls;

interface FetchOptions {
  relaxedSimd?: boolean;
  signal?: AbortSignal;
}

export { WeftError };

/** Engines do little until a function is called, so it takes less time here than handing it to another thread would. */
function compile(code: Bytes): WebAssembly.Module | Promise<WebAssembly.Module> {
  try {
    return new WebAssembly.Module(code);
  } catch {
    // A page's main thread has a limit on the size.
    return WebAssembly.compile(code);
  }
}

async function fetchCode(allowsRelaxed: boolean, signal: AbortSignal | undefined): Promise<WebAssembly.Module> {
  try {
    const file = `${MODEL.modules[findHost(MODEL, allowsRelaxed)]}.wasm`;
    const code = await new OwnFile(URLS, file, signal).readWhole((bytes) => endsInFingerprint(bytes, MODEL));
    return await compile(code);
  } catch (cause) {
    if (cause instanceof WeftError) throw cause;
    const needs = "WebAssembly SIMD, and 'wasm-unsafe-eval' in a Content Security Policy's script-src";
    throw new WeftError('wasm-unavailable', `can't compile the model, which needs ${needs}: ${messageOf(cause)}`, {
      cause,
    });
  }
}

/** Has both files on their way, and gives `finish` the module as soon as that is compiled. */
async function fetchBoth<Result>(
  options: FetchOptions,
  finish: (wasm: WebAssembly.Module, weights: OwnFile) => Promise<Result>,
): Promise<Result> {
  checkOptions(options, ['relaxedSimd', 'signal']);
  const { relaxedSimd = true, signal } = options;
  if (typeof relaxedSimd !== 'boolean') throw wrongKind("the option 'relaxedSimd'", 'true or false', relaxedSimd);
  throwIfAborted(signal);
  const compiling = fetchCode(relaxedSimd, signal);
  const weights = new OwnFile(URLS, WEIGHTS_FILE, signal);
  const finishing = compiling.then((wasm) => finish(wasm, weights));
  finishing.catch(weights.drop.bind(weights));
  return unlessAborted(finishing, signal);
}

export function load(options: FetchOptions = {}): Promise<CompiledModel> {
  return fetchBoth(options, async (wasm, weights) => {
    const machine = new Machine(wasm, MODEL);
    await weights.readInChunks((chunk) => machine.takeWeights(chunk));
    return new CompiledModel(machine, MODEL);
  });
}

export function fetchParts(options: FetchOptions = {}): Promise<Parts> {
  const isRight = (bytes: Uint8Array) => bytes.length === MODEL.weightBytes && endsInFingerprint(bytes, MODEL);
  return fetchBoth(options, async (wasm, weights) => ({ wasm, weights: await weights.readWhole(isRight) }));
}

export function loadSync(parts: Parts): CompiledModel {
  checkOptions(parts, ['wasm', 'weights']);
  const { wasm, weights } = parts;
  if (!(wasm instanceof WebAssembly.Module)) throw wrongKind("the option 'wasm'", 'a WebAssembly.Module', wasm);
  if (!(weights?.byteLength >= 0)) throw wrongKind("the option 'weights'", 'bytes', weights);
  const bytes = ArrayBuffer.isView(weights)
    ? new Uint8Array(weights.buffer, weights.byteOffset, weights.byteLength)
    : new Uint8Array(weights);
  const [stamp = []] = WebAssembly.Module.customSections(wasm, 'weftnn');
  const machine = endsInFingerprint(new Uint8Array(stamp), MODEL) ? new Machine(wasm, MODEL) : undefined;
  if (machine?.takeWeights(bytes)) return new CompiledModel(machine, MODEL);
  throw new WeftError('invalid-argument', 'the code or the weights were not compiled together with this script');
}

/** For workerd.js, which imports the probe with relaxed SIMD and the modules that it may choose. */
export function moduleFor(probe: WebAssembly.Module): string | undefined {
  return MODEL.modules[nameHost(probe, true, false)];
}
