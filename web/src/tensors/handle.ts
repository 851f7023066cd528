import { DISPOSE } from '../base/dispose.js';
import { WeftError, wrongKind } from '../base/errors.js';
import { type GpuBuffer, isGpuBuffer } from './gpu-types.js';
import type { DataType, ResultTensor, Tensor } from './tensor.js';

/** A result that has stayed inside its runtime, whose models take it as an input without a copy. It never changes. */
export interface TensorHandle extends Disposable {
  readonly shape: readonly number[];
  readonly type: DataType;
  /** A copy of the elements. */
  read(): Promise<ResultTensor>;
  readSync(): ResultTensor;
  /** Submits a copy of the elements to the start of a buffer on the model's `gpu`. The promise only tells of errors. */
  copyTo(buffer: GpuBuffer): Promise<void>;
  /** Frees its memory now. A handle that becomes unreachable is freed too. */
  dispose(): void;
}

/** The runtime or the worker that holds handles' tensors, each by a number. */
export interface HandleHome {
  readonly isRemote?: boolean;
  /** Whether it takes GPUBuffers. */
  readonly hasGpu?: boolean;
  readTensor(id: number): Promise<Tensor>;
  /** Undefined if that would have to wait. */
  readTensorSync?(id: number): Tensor | undefined;
  copyTensor?(id: number, buffer: GpuBuffer): Promise<WeftError | undefined>;
  freeTensor(id: number): void;
}

export function checkHasGpu({ hasGpu }: HandleHome, what: string): void {
  if (!hasGpu) throw new WeftError('invalid-input', `${what} is a GPUBuffer, but the model's 'gpu' is undefined`);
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
  /** If it is the copy of a GPUBuffer: the error with which WebGPU refused that, if it did. */
  refusal: Promise<WeftError | undefined> | undefined;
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
    return home.readTensor(id) as Promise<ResultTensor>;
  }

  readSync(): ResultTensor {
    const { home, id } = this.#open();
    const tensor = home.readTensorSync?.(id);
    if (tensor) return tensor as ResultTensor;
    const where = home.isRemote ? 'a model in a worker' : 'a tensor on the GPU';
    throw new WeftError('invalid-state', `readSync is not possible for ${where}: use read`);
  }

  async copyTo(buffer: GpuBuffer): Promise<void> {
    const { home, id } = this.#open();
    if (!isGpuBuffer(buffer)) throw wrongKind('the target', 'a GPUBuffer', buffer);
    checkHasGpu(home, 'the target');
    const error = await home.copyTensor?.(id, buffer);
    if (error) throw error;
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
