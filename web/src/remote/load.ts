// The caller's side of `load(source, { worker: true })`.
import { throwIfAborted, unlessAborted } from '../base/abort.js';
import { WeftError, wrongKind } from '../base/errors.js';
import type { RuntimeOptions } from '../engine/instance.js';
import { FILE_OPTIONS } from '../engine/own-files.js';
import type { LoadOptions } from '../loading/runtime.js';
import type { Model } from '../model/model.js';
import { nodeModules } from '../base/node.js';
import { type Progress, checkParseOptions } from '../loading/parse.js';
import { Channel } from './channel.js';
import { RemoteModel } from './model.js';
import { type Taken, copySource } from '../loading/arguments.js';
import { SourceSender, toAbsolute } from './sources.js';
import type { LoadRequest } from './protocol.js';
import { type Source, isLocation } from '../sources/source.js';

export interface WorkerLoadOptions extends Omit<LoadOptions, 'customOperators'>, Omit<RuntimeOptions, 'gpu'> {
  /** Loads and runs the model in a worker. */
  worker: true;
  /** The URL of a module whose default export holds the operators by name, since functions can't be sent. */
  customOperators?: URL | string;
}

function findOperators(given: unknown): string | undefined {
  if (given === undefined) return undefined;
  if (!isLocation(given)) throw wrongKind("with 'worker', the option 'customOperators'", "a module's URL", given);
  const location = toAbsolute(given);
  return String(typeof location === 'string' ? nodeModules()?.url.pathToFileURL(location) : location);
}

async function describeLoad(source: Source, options: WorkerLoadOptions, sender: SourceSender): Promise<LoadRequest> {
  const { backends, debug, relaxedSimd, threads, inputShapes, signature, state } = options;
  const { customOperators, externalData = {} } = options;
  const operatorsUrl = findOperators(customOperators);
  const files = Object.entries(externalData);
  const sent = await sender.send(copySource(source));
  const ownFiles: LoadRequest['ownFiles'] = [];
  for (const name of FILE_OPTIONS) {
    const file = options[name];
    if (file !== undefined) ownFiles.push([name, file instanceof WebAssembly.Module ? file : await sender.send(file)]);
  }
  return {
    source: sent,
    externalData: await Promise.all(files.map(async ([name, file]) => [name, await sender.send(file)] as const)),
    ownFiles,
    operatorsUrl,
    options: { backends, debug, inputShapes, relaxedSimd, signature, state, threads },
  };
}

export async function loadInWorker(source: Source, options: Taken<WorkerLoadOptions>): Promise<Model> {
  const { onProgress, signal } = options;
  checkParseOptions(options);
  if ((options as RuntimeOptions).gpu !== undefined)
    throw new WeftError('invalid-argument', "the option 'gpu' can't go with 'worker', since a device can't be sent");
  throwIfAborted(signal);
  const channel = new Channel();
  const sender = new SourceSender(options.downloads);
  try {
    const load = await unlessAborted(describeLoad(source, options, sender), signal);
    const onEvent = (progress: Progress) => onProgress?.(progress);
    await channel.call({ load }, { transfer: sender.ports, signal, onEvent });
    // It has all of Model's public members, and only the private ones set the types apart.
    return new RemoteModel(channel) as unknown as Model;
  } catch (error) {
    channel.close(new WeftError('invalid-state', 'the load failed'));
    throw error;
  } finally {
    sender.close();
  }
}
