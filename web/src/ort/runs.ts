import { COPY_DST, COPY_SRC, inWords } from '../gpu/usage.js';
import {
  type Model,
  type PortInfo,
  type RunOptions,
  type Tensor as Result,
  type TensorHandle,
  type TensorLike,
  WeftError,
} from '../index.js';
import type { Handle } from '../tensors/handle.js';
import { ARRAYS } from '../tensors/tensor.js';
import { badRun } from './errors.js';
import { GpuResults } from './gpu-results.js';
import { Stores, type Version, areEqual, volume } from './kept.js';
import { StandIns } from './storage-copies.js';
import { Tensor, type TensorFields, gpuDataOf, isTensor, keptTensor, versionOf } from './tensor.js';

export type Overrides = ReadonlyMap<string, number>;
/** An output that is asked for, with the tensor to fill. */
export type Fetch = readonly [name: string, own: TensorFields | null];
type Feeds = Readonly<Record<string, TensorFields>>;

/** Any other result is nearly always read, and then a copy at once costs least. */
const isCache = (name: string) => name.startsWith('present');

/** What the indices of an output stand for, if onnxruntime would give it as a tensor of strings. */
export const textsOf = ({ type, labels }: PortInfo) =>
  type === 'int64' && typeof labels?.[0] === 'string' ? (labels as string[]) : undefined;

function toText(name: string, own: TensorFields | null, { data, shape }: Result, texts: string[]): Tensor {
  const strings = Array.from(data as BigInt64Array, (index) => texts[Number(index)] as string);
  if (!own) return new Tensor('string', strings, shape);
  checkFits(name, own, 'string', shape);
  Object.assign(own.data, strings);
  return own as Tensor;
}

function checkFeed(name: string, feed: unknown, port: PortInfo | undefined, overrides: Overrides): void {
  if (!isTensor(feed)) throw badRun(`the input '${name}' must be a Tensor`);
  const { dims } = feed;
  port?.shape.forEach((dimension, axis) => {
    const size = overrides.get(dimension as string);
    if (size === undefined || size === dims[axis]) return;
    throw badRun(
      `the input '${name}' is [${dims.join(', ')}], but freeDimensionOverrides makes '${dimension}' ${size}`,
    );
  });
}

const isOnGpu = (tensor: TensorFields | null) => tensor?.location === 'gpu-buffer';

function bufferOf(
  { type, dims, gpuBuffer }: TensorFields,
  standIns: StandIns,
  usage: typeof COPY_SRC | typeof COPY_DST,
) {
  const bytes = volume(dims) * (ARRAYS[type as 'float32']?.BYTES_PER_ELEMENT ?? 0);
  return standIns.for(gpuBuffer!, inWords(bytes), usage);
}

function toInput(feed: TensorFields, port: PortInfo | undefined, standIns: StandIns): TensorLike {
  const { type, dims } = feed;
  // onnxruntime takes one element of any rank for a scalar, and `new Tensor(type, [x])` has one axis.
  const isScalar = port?.shape.length === 0 && port.hasRank !== false && volume(dims) === 1;
  const data = isOnGpu(feed) ? bufferOf(feed, standIns, COPY_SRC) : feed.data;
  return { type, data, shape: isScalar ? [] : dims } as TensorLike;
}

function checkFits(name: string, own: TensorFields, type: string, shape: readonly number[]): void {
  const [expected, actual] = [`${type} [${shape.join(', ')}]`, `${own.type} [${own.dims.join(', ')}]`];
  if (expected !== actual) throw badRun(`the output '${name}' is ${expected}, but its tensor is ${actual}`);
}

/** A tensor on the GPU has been filled by the run. */
function fill(name: string, own: TensorFields, result: Result): Tensor {
  checkFits(name, own, result.type, result.shape);
  // As bytes, since float16 has two kinds of array.
  const bytesOf = ({ buffer, byteOffset, byteLength }: Uint8Array) => new Uint8Array(buffer, byteOffset, byteLength);
  if (!isOnGpu(own)) bytesOf(own.data as Uint8Array).set(bytesOf(result.data as Uint8Array));
  return own as Tensor;
}

export interface SessionTraits {
  overrides: Overrides;
  isInWorker: boolean;
  isWantedOnGpu: (name: string) => boolean;
}

/** Runs a session's model on onnxruntime's tensors. */
export class Runs {
  readonly #model: Model;
  readonly #ports: Map<string, PortInfo>;
  readonly #texts: Map<string, string[] | undefined>;
  readonly #traits: SessionTraits;
  readonly #stores = new Stores();
  readonly #gpuResults = new GpuResults();
  /** The runs that will give handles. */
  readonly #unfinished = new Set<Promise<unknown>>();
  #isReleased = false;

  constructor(model: Model, traits: SessionTraits) {
    this.#model = model;
    this.#ports = new Map(model.inputs.map((port) => [port.name, port]));
    this.#texts = new Map(model.outputs.map((port) => [port.name, textsOf(port)]));
    this.#traits = traits;
  }

  async run(feeds: Feeds, fetches: readonly Fetch[], signal: AbortSignal | undefined): Promise<Record<string, Tensor>> {
    if (this.#isReleased) throw new WeftError('invalid-state', 'the session has been disposed');
    const keep = fetches.filter(([name, own]) => !own && this.#staysInside(name)).map(([name]) => name);
    const standIns = new StandIns(this.#model.gpu);
    const results = this.#run(feeds, fetches, standIns, { keep: keep.length > 0 ? keep : undefined, signal });
    if (keep.length > 0) this.#unfinished.add(results);
    try {
      return await results;
    } catch (error) {
      // Caches that nothing uses any more may be in the way. The next run then has their room.
      if (error instanceof WeftError && error.code === 'out-of-memory') this.#stores.moveOut();
      throw error;
    } finally {
      this.#unfinished.delete(results);
      standIns.destroy();
    }
  }

  async release(): Promise<void> {
    // The results must outlive the session, and a run that has ended may not have handed its own over yet.
    this.#isReleased = true;
    await Promise.allSettled(this.#unfinished);
    this.#stores.moveOut();
    await this.#gpuResults.moveOut();
    this.#model.dispose();
  }

  #staysInside(name: string): boolean {
    const { gpu, backends, isChoosing } = this.#model;
    if (this.#texts.get(name)) return false;
    if (gpu && this.#traits.isWantedOnGpu(name)) return true;
    // A tensor's `data` is read synchronously, which neither a worker nor the GPU allows.
    return isCache(name) && !this.#traits.isInWorker && !isChoosing && !backends.includes('GpuAcc');
  }

  #handleOf(feed: TensorFields): TensorHandle | undefined {
    const version = versionOf(feed);
    const handle = isOnGpu(feed)
      ? gpuDataOf(feed)?.handleIn?.(this.#gpuResults)
      : version && this.#stores.handleOf(version);
    return handle && areEqual(feed.dims, handle.shape) ? handle : undefined;
  }

  async #run(feeds: Feeds, fetches: readonly Fetch[], standIns: StandIns, options: RunOptions) {
    const lent = new Map<string | undefined, Version | undefined>();
    const inputs = Object.entries(feeds).map(([name, feed]) => {
      const port = this.#ports.get(name);
      checkFeed(name, feed, port, this.#traits.overrides);
      const handle = this.#handleOf(feed);
      if (handle) lent.set(name, versionOf(feed));
      return [name, handle ?? toInput(feed, port, standIns)] as const;
    });
    const buffers = fetches.flatMap(([name, own]) =>
      isOnGpu(own) ? [[name, bufferOf(own!, standIns, COPY_DST)] as const] : [],
    );
    const outputs = buffers.length > 0 ? Object.fromEntries(buffers) : undefined;
    const results = await this.#model.run(Object.fromEntries(inputs), { ...options, outputs });

    const toTensor = (name: string, result: Result) => {
      if (!options.keep?.includes(name)) return new Tensor(result.type, result.data, result.shape);
      const [handle, { gpu }] = [result as Result & Handle, this.#model];
      if (gpu && this.#traits.isWantedOnGpu(name)) return this.#gpuResults.add(handle, gpu);
      return keptTensor(result.type, this.#stores.add(handle, lent.get(handle.pastName)));
    };
    const made = [...new Map(fetches)].map(([name, own]) => {
      const [result, texts] = [results[name] as Result, this.#texts.get(name)];
      if (texts) return [name, toText(name, own, result, texts)] as const;
      return [name, own ? fill(name, own, result) : toTensor(name, result)] as const;
    });
    this.#stores.endRun();
    await standIns.finish();
    return Object.fromEntries(made);
  }
}
