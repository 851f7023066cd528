import { throwIfAborted, unlessAborted } from '../base/abort.js';
import type { Address, HeapFile } from '../engine/bindings.js';
import type { KeptCallbacks } from '../base/callbacks.js';
import { type CustomOperator, adaptOperator } from '../engine/custom-operator.js';
import { WeftError, isRecord, wrongKind } from '../base/errors.js';
import { findExternalFile } from '../sources/external-data.js';
import type { Instance } from '../engine/instance.js';
import { type OpenFile, type Source, openSource } from '../sources/source.js';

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

/** The core refuses more, so room to spare must not ask for it. */
const MOST_FILE_BYTES = 2 ** 31 - 1;

/** Streams a file into the heap. The target holds the memory even if that fails. */
async function copyToHeap(instance: Instance, file: OpenFile, target: HeapFile, { onProgress, signal }: ParseOptions) {
  let capacity = 0;
  const reserve = (size: number) => {
    target.address = instance.call((core) => core.reallocate(target.address, size));
    capacity = size;
  };
  const chunks = file.chunks();
  try {
    reserve(file.size ?? 0);
    for (let step; !(step = await unlessAborted(chunks.next(), signal)).done;) {
      const chunk = step.value;
      const loaded = target.size + chunk.length;
      if (loaded > capacity) reserve(Math.max(loaded, Math.min(Math.ceil(capacity * 1.5), MOST_FILE_BYTES)));
      new Uint8Array(instance.heap).set(chunk, target.address + target.size);
      target.size = loaded;
      onProgress?.({ name: file.name, loaded, total: loaded <= (file.size ?? 0) ? file.size : undefined });
    }
  } finally {
    chunks.return(undefined).catch(() => undefined);
    // That doesn't reach a download that was never read.
    file.response?.body?.cancel().catch(() => undefined);
  }
  if (capacity > target.size) reserve(target.size);
}

/** Reads a model into a network, which the caller then owns. The download starts without waiting for the instance. */
export async function parseSource(
  starting: Promise<Instance>,
  source: Source,
  options: ParseOptions,
  callbacks: KeptCallbacks,
): Promise<Address> {
  const { customOperators = {}, externalData = {}, inputShapes = {}, signal, signature } = options;
  if (!isRecord(customOperators)) throw wrongKind("the option 'customOperators'", 'an object', customOperators);
  const operators = Object.entries(customOperators).map(
    ([name, operator]) => [name, adaptOperator(operator, `the custom operator '${name}'`, callbacks)] as const,
  );
  checkParseOptions(options);
  throwIfAborted(signal);
  const [instance, model] = await unlessAborted(Promise.all([starting, openSource(source, signal)]), signal);

  const files: HeapFile[] = [];
  const read = async (file: OpenFile) => {
    const target = { address: 0, size: 0 };
    files.push(target);
    await copyToHeap(instance, file, target, options);
    return target;
  };
  try {
    const main = await read(model);
    for (const location of instance.call((core) => core.listExternalFiles(main))) {
      const external = await findExternalFile(location, model, externalData);
      await read(await unlessAborted(openSource(external, signal), signal));
    }
    throwIfAborted(signal);
    return instance.call((core) =>
      core.parse(main, files.slice(1), Object.fromEntries(operators), { signature, inputShapes }),
    );
  } catch (error) {
    if (!(error instanceof WeftError) || error.code !== 'invalid-model' || !model.location) throw error;
    throw new WeftError(error.code, `${model.name}: ${error.message}`);
  } finally {
    for (const { address } of instance.isOpen ? files : []) {
      instance.call((core) => {
        core.free(address);
      });
    }
  }
}
