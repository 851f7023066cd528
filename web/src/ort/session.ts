/* eslint-disable @typescript-eslint/no-namespace -- Programs name onnxruntime's types as `InferenceSession.FeedsType`. */
import { type Model, type PortInfo, type Source, load } from '../index.js';
import { badRun, invalid, isObject } from './errors.js';
import type * as options from './options.js';
import { toGpuWishes, toLoadOptions, toSignal } from './options.js';
import { type Fetch, type Overrides, Runs, type SessionTraits, textsOf } from './runs.js';
import { type Tensor, type TensorFields, isTensor } from './tensor.js';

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
    /** The class of each column of a classifier's scores. onnxruntime has no such member. */
    readonly labels?: readonly number[] | readonly string[];
  }
  type ValueMetadata = TensorValueMetadata;
}

type Feeds = InferenceSession.FeedsType;
type Fetches = InferenceSession.FetchesType;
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

function describePort(port: PortInfo, overrides: Overrides): InferenceSession.ValueMetadata {
  const { name, type, shape, labels } = port;
  const sizes = shape.map((size) => (typeof size === 'string' ? (overrides.get(size) ?? size) : size < 0 ? '' : size));
  if (textsOf(port)) return { name, isTensor: true, type: 'string', shape: sizes };
  return { name, isTensor: true, type, shape: sizes, ...(labels && { labels }) };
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

  constructor(model: Model, traits: SessionTraits) {
    const { overrides } = traits;
    this.inputNames = model.inputs.map(({ name }) => name);
    this.outputNames = model.outputs.map(({ name }) => name);
    this.inputMetadata = model.inputs.map((port) => describePort(port, overrides));
    this.outputMetadata = model.outputs.map((port) => describePort(port, overrides));
    const outputNames = [...this.outputNames];
    const runs = new Runs(model, traits);

    this.run = async (feeds: Feeds, second?: Fetches | options.RunOptions, third?: options.RunOptions): Results => {
      if (!isObject(feeds) || isTensor(feeds)) throw badRun('the feeds must be an object of tensors, by input name');
      const asked = toFetches(second, outputNames);
      const signal = toSignal((asked || second === undefined ? third : (second as options.RunOptions)) ?? {});
      return runs.run(feeds, asked ?? outputNames.map((name) => [name, null] as const), signal);
    };
    this.release = () => runs.release();
    this.handler = { dispose: this.release };
  }

  static async create(source: Source, ...rest: unknown[]): Promise<InferenceSession> {
    const range = rest.slice(0, typeof rest[0] === 'number' ? (isObject(rest[1]) ? 1 : 2) : 0) as [number, number?];
    const given = (rest[range.length] ?? {}) as options.SessionOptions;
    const pending = toLoadOptions(given);
    const overrides = new Map(Object.entries(given.freeDimensionOverrides ?? {}));
    const isWantedOnGpu = toGpuWishes(given);
    const loadOptions = 'then' in pending ? await pending : pending;
    const model = await load(range.length ? slice(source as ArrayBuffer, ...range) : source, loadOptions);
    return new Session(model, { overrides, isWantedOnGpu, isInWorker: loadOptions.worker });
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

export const InferenceSession: InferenceSessionFactory = Session;
