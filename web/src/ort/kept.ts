// A decoder's caches stay inside the runtime until they are read, so that the next run appends to them where they lie.
//
// They must still behave as values, for programs that dispose nothing. So all the lengths that a cache has had share one
// Store, which holds the longest and cuts the others from it. A store that the last few runs have not used is moved to a
// plain array. Wasm memory is so bounded whenever the garbage collector runs, and the collector sees what the rest cost.
import type { Tensor, TensorData, TensorHandle } from '../index.js';

/** Enough for a few conversations or beams that take turns. */
const RUNS_THAT_A_STORE_WAITS = 4;

interface Store {
  longest: TensorHandle | Tensor;
  lastRun: number;
  /** How many tensors still stand for one of its lengths. */
  users: number;
  /** The stores that are inside its runtime. */
  readonly inside: Set<Store>;
}

/** One length of a cache. */
export interface Version {
  readonly store: Store;
  readonly shape: readonly number[];
}

export const areEqual = (a: readonly number[], b: readonly number[]): boolean =>
  a.length === b.length && a.every((size, axis) => size === b[axis]);
export const volume = (sizes: readonly number[]): number => sizes.reduce((a, b) => a * b, 1);

/** A copy of the corner of a tensor that has this shape. */
function crop({ data, shape: whole }: Tensor, shape: readonly number[]): TensorData {
  const corner = new (data.constructor as Uint8ArrayConstructor)(volume(shape));
  let runAxis = shape.length - 1;
  while (runAxis > 0 && shape[runAxis] === whole[runAxis]) runAxis--;
  const runLength = volume(shape.slice(Math.max(runAxis, 0)));
  let next = 0;
  const copy = (axis: number, start: number) => {
    if (axis >= runAxis) {
      corner.set(data.subarray(start, start + runLength) as Uint8Array, next);
      next += runLength;
      return;
    }
    const stride = volume(whole.slice(axis + 1));
    for (let i = 0; i < shape[axis]!; i++) copy(axis + 1, start + i * stride);
  };
  copy(0, 0);
  return corner;
}

export function readVersion({ store: { longest }, shape }: Version): TensorData {
  if ('data' in longest) return crop(longest, shape);
  const copy = longest.readSync();
  return areEqual(shape, longest.shape) ? copy.data : crop(copy, shape);
}

/** For a tensor that has its own data now, or is disposed. */
export function dropVersion({ store }: Version): void {
  if (--store.users === 0 && store.inside.delete(store)) (store.longest as TensorHandle).dispose();
}

/** The stores that one session has inside its runtime. */
export class Stores {
  readonly #inside = new Set<Store>();
  #run = 0;

  /** The handle for a run to take in place of the data, if there is one. */
  handleOf({ store, shape }: Version): TensorHandle | undefined {
    if (!this.#inside.has(store) || !areEqual(shape, store.longest.shape)) return undefined;
    store.lastRun = this.#run;
    return store.longest as TensorHandle;
  }

  /** For a result. `past` is the input that it has lengthened, if any. */
  add(handle: TensorHandle, past: Version | undefined): Version {
    const shorter = past && this.handleOf(past);
    const store = shorter ? past.store : { longest: handle, lastRun: this.#run, users: 0, inside: this.#inside };
    shorter?.dispose();
    store.longest = handle;
    store.users++;
    this.#inside.add(store);
    return { store, shape: handle.shape };
  }

  endRun(): void {
    this.moveOut(++this.#run - RUNS_THAT_A_STORE_WAITS);
  }

  /** Moves out those that were last used before this run. */
  moveOut(before = Infinity): void {
    for (const store of this.#inside) {
      if (store.lastRun >= before) continue;
      const handle = store.longest as TensorHandle;
      store.longest = handle.readSync();
      this.#inside.delete(store);
      handle.dispose();
    }
  }
}
