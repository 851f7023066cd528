import { throwIfAborted, unlessAborted } from '../base/abort.js';
import type { Address } from '../engine/bindings.js';
import type { KeptCallbacks } from '../base/callbacks.js';
import { type CustomOperator, adaptOperator } from '../engine/custom-operator.js';
import { WeftError, isRecord, messageOf, wrongKind } from '../base/errors.js';
import { asWeights, findExternalFile } from '../sources/external-data.js';
import type { Instance } from '../engine/instance.js';
import type { OpenFile } from '../sources/open-file.js';
import { type Source, openSource } from '../sources/source.js';
import { type Taken, copySource } from './arguments.js';

export interface Progress {
  /** The file's URL or path. */
  name: string;
  loaded: number;
  /** Undefined where the server doesn't tell. */
  total: number | undefined;
}

export interface ParseOptions {
  /** An ONNX model's external data, by the names that it uses. Other files are looked for beside the model. */
  externalData?: Readonly<Record<string, Source>>;
  /** Operators that weftnn lacks, by their names in the file. */
  customOperators?: Readonly<Record<string, CustomOperator>>;
  /** Which signature of a TFLite model to read. The inputs and outputs then have the signature's names. */
  signature?: string;
  /** Other shapes for a TFLite model's inputs, where the file leaves dimensions open. -1 leaves one to each run. */
  inputShapes?: Readonly<Record<string, readonly number[]>>;
  /** Called as each file arrives. */
  onProgress?: (progress: Progress) => void;
  signal?: AbortSignal;
}

export const PARSE_OPTIONS = ['customOperators', 'externalData', 'inputShapes', 'onProgress', 'signal', 'signature'];

export function checkParseOptions({ externalData = {}, onProgress }: Omit<ParseOptions, 'customOperators'>): void {
  if (!isRecord(externalData)) throw wrongKind("the option 'externalData'", 'an object', externalData);
  if (onProgress !== undefined && typeof onProgress !== 'function') {
    throw wrongKind("the option 'onProgress'", 'a function', onProgress);
  }
}

/** Small enough to stay in the cache between its two copies. */
const PIECE_BYTES = 1 << 18;
const OWN_FILE = -1;

/** Hands the core a file as it arrives. `index` is that of its location, if it is external data. */
async function passOn(
  instance: Instance,
  receiver: Address,
  index: number,
  file: OpenFile,
  options: Taken<ParseOptions>,
) {
  const { onProgress, pace, signal } = options;
  const { name, size, isSizeSure = false } = file.facts;
  instance.call((core) => core.beginFile(receiver, index, size ?? 0, isSizeSure));
  const chunks = file.chunks();
  try {
    for (let step, loaded = 0; !(step = await unlessAborted(chunks.next(), signal)).done;) {
      const chunk = step.value;
      for (let start = 0; start < chunk.length; start += PIECE_BYTES) {
        const piece = chunk.subarray(start, start + PIECE_BYTES);
        instance.call((core) => core.appendToFile(receiver, piece, piece.length));
        await pace();
      }
      loaded += chunk.length;
      onProgress?.({ name, loaded, total: loaded <= (size ?? 0) ? size : undefined });
    }
  } finally {
    chunks.return(undefined).catch(() => undefined);
  }
}

/** What the core refuses may be among the rare operators, so it reads once more with those. */
async function readWithRareOperators(instance: Instance, read: () => Address, signal?: AbortSignal): Promise<Address> {
  try {
    return read();
  } catch (error) {
    // By its code, since the bundle of weftnn/compile has a WeftError of its own.
    if (!isRecord(error) || error.code !== 'unsupported' || instance.hasRareOperators) throw error;
    const adding = instance.addRareOperators().catch((cause: unknown) => {
      const { code, message, unsupportedOperators = [] } = error as unknown as WeftError;
      const whole = `${message}. It may only need operators.wasm, which failed to load: ${messageOf(cause)}`;
      throw new WeftError(code, whole, { cause, unsupportedOperators });
    });
    await unlessAborted(adding, signal);
    return read();
  }
}

/** Reads a model into a network, which the caller then owns. The download starts without waiting for the instance. */
export async function parseSource(
  starting: Promise<Instance>,
  source: Source,
  options: Taken<ParseOptions & { state?: unknown }>,
  callbacks: KeptCallbacks,
): Promise<Address> {
  const { customOperators = {}, downloads, externalData = {}, inputShapes = {}, signal, signature } = options;
  if (!isRecord(customOperators)) throw wrongKind("the option 'customOperators'", 'an object', customOperators);
  const operators = Object.entries(customOperators).map(
    ([name, operator]) => [name, adaptOperator(operator, `the custom operator '${name}'`, callbacks)] as const,
  );
  checkParseOptions(options);
  throwIfAborted(signal);
  const [instance, model] = await unlessAborted(
    Promise.all([starting, openSource(copySource(source), downloads)]),
    signal,
  );

  const receiver = instance.call((core) => core.createReceiver());
  try {
    await passOn(instance, receiver, OWN_FILE, model, options);
    for (const [index, location] of instance.call((core) => core.endModelFile(receiver)).entries()) {
      const external = await findExternalFile(location, model.facts, externalData);
      const file = await unlessAborted(openSource(external, downloads), signal);
      await passOn(instance, receiver, index, asWeights(file, location), options);
    }
    await options.pace();
    throwIfAborted(signal);
    const choices = { signature, inputShapes, exposesVariables: options.state === 'auto' };
    const read = () => instance.call((core) => core.parse(receiver, Object.fromEntries(operators), choices));
    return await readWithRareOperators(instance, read, signal);
  } catch (error) {
    if (!(error instanceof WeftError) || error.code !== 'invalid-model' || !model.facts.location) throw error;
    throw new WeftError(error.code, `${model.facts.name}: ${error.message}`);
  } finally {
    if (instance.isOpen) instance.call((core) => core.deleteReceiver(receiver));
  }
}
