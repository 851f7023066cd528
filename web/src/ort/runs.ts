import { type Model, type PortInfo, type TensorLike, WeftError } from '../index.js';
import type { Handle } from '../tensors/handle.js';
import { badRun } from './errors.js';
import { Stores, type Version, areEqual } from './kept.js';
import { Tensor, type TensorFields, isTensor, keptTensor, versionOf } from './tensor.js';

export type Overrides = ReadonlyMap<string, number>;
type Feeds = Readonly<Record<string, TensorFields>>;

/** Any other result is nearly always read, and then a copy at once costs least. */
const isCache = (name: string) => name.startsWith('present');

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

/** Runs a session's model on onnxruntime's tensors. */
export class Runs {
  readonly #model: Model;
  readonly #ports: Map<string, PortInfo>;
  readonly #overrides: Overrides;
  readonly #keepsCaches: boolean;
  readonly #stores = new Stores();
  readonly #unfinished = new Set<Promise<unknown>>();

  constructor(model: Model, overrides: Overrides, isInWorker: boolean) {
    this.#model = model;
    this.#ports = new Map(model.inputs.map((port) => [port.name, port]));
    this.#overrides = overrides;
    // A tensor's data is read synchronously, which a worker doesn't allow.
    this.#keepsCaches = !isInWorker && model.outputs.some(({ name }) => isCache(name));
  }

  /** Gives the outputs of these names, in order. */
  async run(feeds: Feeds, names: string[], signal: AbortSignal | undefined): Promise<Tensor[]> {
    const results = this.#run(feeds, names, signal);
    if (this.#keepsCaches) this.#unfinished.add(results);
    try {
      return await results;
    } catch (error) {
      // Caches that nothing uses any more may be in the way. The next run then has their room.
      if (error instanceof WeftError && error.code === 'out-of-memory') this.#stores.moveOut();
      throw error;
    } finally {
      this.#unfinished.delete(results);
    }
  }

  async release(): Promise<void> {
    // The caches must outlive the session, and a run that has ended may not have handed its own over yet.
    while (this.#unfinished.size > 0) await Promise.allSettled(this.#unfinished);
    this.#stores.moveOut();
    this.#model.dispose();
  }

  async #run(feeds: Feeds, names: string[], signal: AbortSignal | undefined): Promise<Tensor[]> {
    const stores = this.#stores;
    const lent = new Map<string | undefined, Version | undefined>();
    const inputs = Object.entries(feeds).map(([name, feed]) => {
      const port = this.#ports.get(name);
      checkFeed(name, feed, port, this.#overrides);
      const version = versionOf(feed);
      const handle = version && areEqual(feed.dims, version.shape) ? stores.handleOf(version) : undefined;
      if (handle) lent.set(name, version);
      return [name, handle ?? toInput(feed, port)] as const;
    });
    const keep = this.#keepsCaches ? names.filter(isCache) : undefined;
    const results = await this.#model.run(Object.fromEntries(inputs), { keep, signal });
    const made = new Map<string, Tensor>();
    for (const name of new Set(names)) {
      const result = results[name]!;
      const handle = keep && isCache(name) ? (result as unknown as Handle) : undefined;
      const version = handle && stores.add(handle, lent.get(handle.pastName));
      made.set(name, version ? keptTensor(result.type, version) : new Tensor(result.type, result.data, result.shape));
    }
    stores.endRun();
    return names.map((name) => made.get(name)!);
  }
}
