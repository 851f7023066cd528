import { DISPOSE } from '../base/dispose.js';
import { WeftError } from '../base/errors.js';
import type { DataType, ResultTensor, Tensor } from './tensor.js';

/** A result that has stayed inside its runtime, whose models take it as an input without a copy. It never changes. */
export interface TensorHandle extends Disposable {
  readonly shape: readonly number[];
  readonly type: DataType;
  /** A copy of the elements. */
  read(): Promise<ResultTensor>;
  readSync(): ResultTensor;
  /** Frees its memory now. A handle that becomes unreachable is freed too. */
  dispose(): void;
}

/** The runtime or the worker that holds handles' tensors, each by a number. */
export interface HandleHome {
  readonly isRemote?: boolean;
  readTensor(id: number): Tensor | Promise<Tensor>;
  freeTensor(id: number): void;
}

interface Place {
  readonly home: HandleHome;
  readonly id: number;
}

const unreachable = new FinalizationRegistry<Place>(({ home, id }) => {
  home.freeTensor(id);
});

export class Handle implements TensorHandle {
  readonly shape: readonly number[];
  readonly type: DataType;
  /** The input of its run whose handle it starts with, if it is a cache that has grown. */
  pastName: string | undefined;
  readonly #place: Place;
  #isDisposed = false;
  /** Its owner, and the runs that wait their turn with it. */
  #users = 1;

  constructor(home: HandleHome, id: number, shape: number[], type: DataType) {
    this.shape = shape;
    this.type = type;
    this.#place = { home, id };
    unreachable.register(this, this.#place, this.#place);
  }

  async read(): Promise<ResultTensor> {
    const { home, id } = this.#open();
    return home.readTensor(id) as ResultTensor | Promise<ResultTensor>;
  }

  readSync(): ResultTensor {
    const { home, id } = this.#open();
    if (home.isRemote)
      throw new WeftError('invalid-state', 'readSync is not possible for a model in a worker: use read');
    return home.readTensor(id) as ResultTensor;
  }

  dispose(): void {
    if (this.#isDisposed) return;
    this.#isDisposed = true;
    this.release();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  get id(): number {
    return this.#place.id;
  }

  check(home: HandleHome, what: string): void {
    if (this.#isDisposed) throw new WeftError('invalid-input', `${what} is a handle that has been disposed`);
    if (home !== this.#place.home)
      throw new WeftError('invalid-input', `${what} is a handle of another runtime: give what its read() returns`);
  }

  /** Puts off the freeing until `release`. */
  retain(): this {
    this.#users++;
    return this;
  }

  release(): void {
    if (--this.#users > 0) return;
    unreachable.unregister(this.#place);
    this.#place.home.freeTensor(this.#place.id);
  }

  #open(): Place {
    if (this.#isDisposed) throw new WeftError('invalid-state', 'the handle has been disposed');
    return this.#place;
  }
}
