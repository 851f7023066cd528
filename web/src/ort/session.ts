/* eslint-disable @typescript-eslint/no-namespace -- Programs name onnxruntime's types as `InferenceSession.FeedsType`. */
import {
  type Model,
  type PortInfo,
  type Source,
  type TensorHandle,
  type TensorLike,
  WeftError,
  load,
} from '../index.js';
import { invalid, isObject } from './errors.js';
import type * as options from './options.js';
import { toLoadOptions, toSignal } from './options.js';
import { Stores, type Version, areEqual } from './kept.js';
import { Tensor, type TensorFields, keptTensor, versionOf } from './tensor.js';

export declare namespace InferenceSession {
  type SessionOptions = options.SessionOptions;
  type RunOptions = options.RunOptions;
  type ExecutionProviderConfig = options.ExecutionProviderConfig;
  type OnnxValueMapType = { readonly [name: string]: Tensor };
  type FeedsType = { readonly [name: string]: TensorFields };
  type FetchesType = readonly string[] | { readonly [name: string]: TensorFields | null };
  type ReturnType = OnnxValueMapType;
  interface TensorValueMetadata {
    readonly name: string;
    readonly isTensor: true;
    readonly type: Tensor.Type;
    /** An open dimension is its name, or '' if it has none. */
    readonly shape: readonly (number | string)[];
  }
  type ValueMetadata = TensorValueMetadata;
}

type Feeds = InferenceSession.FeedsType;
type Fetches = InferenceSession.FetchesType;
type Fetch = readonly [name: string, own: TensorFields | null];
type Results = Promise<InferenceSession.ReturnType>;

export interface InferenceSession {
  readonly inputNames: readonly string[];
  readonly outputNames: readonly string[];
  readonly inputMetadata: readonly InferenceSession.ValueMetadata[];
  readonly outputMetadata: readonly InferenceSession.ValueMetadata[];
  run(feeds: Feeds, options?: options.RunOptions): Results;
  run(feeds: Feeds, fetches: Fetches, options?: options.RunOptions): Results;
  release(): Promise<void>;
  /** These have no effect. */
  startProfiling(): void;
  endProfiling(): void;
}

export interface InferenceSessionFactory {
  create(model: string | Uint8Array | ArrayBufferLike, options?: options.SessionOptions): Promise<InferenceSession>;
  create(
    buffer: ArrayBufferLike,
    byteOffset: number,
    byteLength?: number,
    options?: options.SessionOptions,
  ): Promise<InferenceSession>;
}

const isTensor = (value: unknown): value is TensorFields => isObject(value) && 'dims' in value && 'type' in value;
const badRun = (problem: string) => new WeftError('invalid-input', problem);

/** Any other result is nearly always read, and then a copy at once costs least. */
const isCache = ({ name }: PortInfo) => name.startsWith('present');

type Overrides = ReadonlyMap<string, number>;

function describePort({ name, type, shape }: PortInfo, overrides: Overrides): InferenceSession.ValueMetadata {
  const sizes = shape.map((size) => (typeof size === 'string' ? (overrides.get(size) ?? size) : size < 0 ? '' : size));
  return { name, isTensor: true, type, shape: sizes };
}

function slice(buffer: ArrayBufferLike, offset: number, length = buffer.byteLength - offset): Uint8Array {
  if (ArrayBuffer.isView(buffer) || buffer.byteLength === undefined)
    throw invalid('an offset goes with an ArrayBuffer');
  if (![offset, length, buffer.byteLength - offset - length].every((each) => Number.isInteger(each) && each >= 0)) {
    throw invalid(`${length} bytes from ${offset} are not within a buffer of ${buffer.byteLength}`);
  }
  return new Uint8Array(buffer, offset, length);
}

class Session implements InferenceSession {
  readonly inputNames;
  readonly outputNames;
  readonly inputMetadata;
  readonly outputMetadata;
  /** Closures rather than private fields, so that a session works behind a framework's reactive proxy. */
  readonly run;
  readonly release;
  /** onnxruntime's private field, through which transformers.js 2 and 3 free a session. */
  readonly handler;

  constructor(model: Model, overrides: Overrides, isInWorker: boolean) {
    this.inputNames = model.inputs.map(({ name }) => name);
    this.outputNames = model.outputs.map(({ name }) => name);
    this.inputMetadata = model.inputs.map((port) => describePort(port, overrides));
    this.outputMetadata = model.outputs.map((port) => describePort(port, overrides));
    const ports = new Map(model.inputs.map((port) => [port.name, port]));
    const outputNames = [...this.outputNames];
    // A tensor's data is read synchronously, which a worker doesn't allow.
    const caches = isInWorker ? [] : model.outputs.filter(isCache).map(({ name }) => name);
    const stores = new Stores();
    const unfinished = new Set<Results>();

    const runOnce = async (feeds: Feeds, fetches: readonly Fetch[], signal: AbortSignal | undefined): Results => {
      const lent = new Map<string | undefined, Version>();
      const inputs = Object.entries(feeds).map(([name, feed]) => {
        checkFeed(name, feed, ports.get(name), overrides);
        const version = versionOf(feed);
        const handle = version && areEqual(feed.dims, version.shape) ? stores.handleOf(version) : undefined;
        if (handle) lent.set(name, version!);
        return [name, handle ?? toInput(feed, ports.get(name))] as const;
      });
      const results = await model.run(Object.fromEntries(inputs), {
        keep: caches.length > 0 ? caches : undefined,
        signal,
      });
      const kept = new Map<string, Tensor>();
      for (const name of caches) {
        const handle = results[name] as TensorHandle;
        kept.set(name, keptTensor(handle.type, stores.add(handle, lent.get(handle.pastName))));
      }
      stores.endRun();
      return Object.fromEntries(
        fetches.map(([name, own]) => {
          const { type, data, shape } = results[name]!;
          const result = kept.get(name) ?? new Tensor(type, data, shape);
          return [name, own ? fill(name, own, result) : result];
        }),
      );
    };

    this.run = async (feeds: Feeds, second?: Fetches | options.RunOptions, third?: options.RunOptions): Results => {
      if (!isObject(feeds) || isTensor(feeds)) throw badRun('the feeds must be an object of tensors, by input name');
      const asked = toFetches(second, outputNames);
      const signal = toSignal((asked || second === undefined ? third : (second as options.RunOptions)) ?? {});
      const fetches = asked ?? outputNames.map((name) => [name, null] as const);
      const results = runOnce(feeds, fetches, signal);
      if (caches.length > 0) unfinished.add(results);
      try {
        return await results;
      } catch (error) {
        // Caches that nothing uses any more may be in the way. The next run then has their room.
        if (error instanceof WeftError && error.code === 'out-of-memory') stores.moveOut();
        throw error;
      } finally {
        unfinished.delete(results);
      }
    };
    this.release = async () => {
      // The caches must outlive the session, and a run that has ended may not have handed its own over yet.
      while (unfinished.size > 0) await Promise.allSettled(unfinished);
      stores.moveOut();
      model.dispose();
    };
    this.handler = { dispose: this.release };
  }

  static async create(source: Source, ...rest: unknown[]): Promise<InferenceSession> {
    const range = rest.slice(0, typeof rest[0] === 'number' ? (isObject(rest[1]) ? 1 : 2) : 0) as [number, number?];
    const given = (rest[range.length] ?? {}) as options.SessionOptions;
    const loadOptions = toLoadOptions(given);
    const overrides = new Map(Object.entries(given.freeDimensionOverrides ?? {}));
    return new Session(
      await load(range.length ? slice(source as ArrayBuffer, ...range) : source, loadOptions),
      overrides,
      loadOptions?.worker === true,
    );
  }

  startProfiling(): void {}
  endProfiling(): void {}
}

/** Each output that is asked for, with the tensor to fill; or nothing, if the argument is the run's options. */
function toFetches(given: unknown, names: string[]): Fetch[] | undefined {
  const entries = Array.isArray(given)
    ? given.map((name: string) => [name, null] as const)
    : Object.entries(given ?? {});
  if (
    !Array.isArray(given) &&
    !entries.some(([name, value]) => isTensor(value) || (value === null && names.includes(name)))
  ) {
    return undefined;
  }
  if (entries.length === 0) throw badRun('the fetches are empty');
  for (const [name, value] of entries) {
    if (!names.includes(name)) throw badRun(`the model has no output '${name}', only '${names.join("', '")}'`);
    if (value !== null && !isTensor(value)) throw badRun(`the fetch '${name}' must be a tensor or null`);
  }
  return entries as [string, TensorFields | null][];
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

function toInput({ type, data, dims }: TensorFields, port: PortInfo | undefined): TensorLike {
  // onnxruntime takes one element of any rank for a scalar, and `new Tensor(type, [x])` has one axis.
  const isScalar = port?.shape.length === 0 && port.hasRank !== false && data.length === 1;
  return { type, data, shape: isScalar ? [] : dims } as TensorLike;
}

function fill(name: string, own: TensorFields, result: Tensor): Tensor {
  const [expected, actual] = [result, own].map(({ type, dims }) => `${type} [${dims.join(', ')}]`);
  if (expected !== actual) throw badRun(`the output '${name}' is ${expected}, but its tensor is ${actual}`);
  // As bytes, since float16 has two kinds of array.
  const bytesOf = ({ buffer, byteOffset, byteLength }: Uint8Array) => new Uint8Array(buffer, byteOffset, byteLength);
  bytesOf(own.data as Uint8Array).set(bytesOf(result.data as Uint8Array));
  return own as Tensor;
}

export const InferenceSession: InferenceSessionFactory = Session;
