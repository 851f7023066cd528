// The caller's side of `load(source, { worker: true })`.
import { throwIfAborted, unlessAborted } from '../base/abort.js';
import { WeftError, wrongKind } from '../base/errors.js';
import type { RuntimeOptions } from '../engine/instance.js';
import type { LoadOptions } from '../loading/runtime.js';
import type { Model } from '../model/model.js';
import { nodeModules } from '../base/node.js';
import { type Progress, checkParseOptions } from '../loading/parse.js';
import { Channel } from './channel.js';
import { RemoteModel } from './model.js';
import { type LoadRequest, type ModelFacts, type SentSource, buffersIn } from './protocol.js';
import { type Source, isLocation, openSource, readAll, readFailure, resolveLocation } from '../sources/source.js';

export interface WorkerLoadOptions extends Omit<LoadOptions, 'customOperators'>, RuntimeOptions {
  /** Loads and runs the model in a worker. */
  worker: true;
  /** The URL of a module whose default export holds the operators by name, since functions can't be sent. */
  customOperators?: URL | string;
}

/** In full, since a worker has another base URL. */
function toAbsolute(location: URL | string): URL | string {
  try {
    return resolveLocation(location);
  } catch (cause) {
    throw readFailure(String(location), cause);
  }
}

async function sendSource(source: Source): Promise<SentSource> {
  if (isLocation(source)) return { location: String(toAbsolute(source)) };
  if (source instanceof Blob) return { bytes: source };
  const file = await openSource(source);
  const bytes = await readAll(file);
  return file.response ? { body: new Blob([bytes]), url: file.response.url } : { bytes };
}

function findOperators(given: unknown): string | undefined {
  if (given === undefined) return undefined;
  if (!isLocation(given)) throw wrongKind("with 'worker', the option 'customOperators'", "a module's URL", given);
  const location = toAbsolute(given);
  return String(typeof location === 'string' ? nodeModules()?.url.pathToFileURL(location) : location);
}

async function describeLoad(source: Source, options: WorkerLoadOptions): Promise<LoadRequest> {
  const {
    backends,
    debug,
    relaxedSimd,
    threads,
    wasm,
    customOperators,
    externalData = {},
    inputShapes,
    signature,
  } = options;
  const operatorsUrl = findOperators(customOperators);
  const files = Object.entries(externalData);
  return {
    source: await sendSource(source),
    externalData: await Promise.all(files.map(async ([name, file]) => [name, await sendSource(file)] as const)),
    wasm: wasm === undefined || wasm instanceof WebAssembly.Module ? wasm : await sendSource(wasm),
    operatorsUrl,
    options: { backends, debug, inputShapes, relaxedSimd, signature, threads },
  };
}

export async function loadInWorker(source: Source, options: WorkerLoadOptions): Promise<Model> {
  const { onProgress, signal } = options;
  checkParseOptions(options);
  throwIfAborted(signal);
  const channel = new Channel();
  try {
    const load = await unlessAborted(describeLoad(source, options), signal);
    const transfer = buffersIn([load.source, load.externalData]);
    const onEvent = (progress: Progress) => onProgress?.(progress);
    const facts = await channel.call<ModelFacts>({ load }, { transfer, signal, onEvent });
    // It has all of Model's public members, and only the private ones set the types apart.
    return new RemoteModel(channel, facts) as unknown as Model;
  } catch (error) {
    channel.close(new WeftError('invalid-state', 'the load failed'));
    throw error;
  }
}
