import type { Address, Bindings } from './bindings.js';
import { CallbackFailure } from '../base/callbacks.js';
import { WeftError, messageOf, wrongKind } from '../base/errors.js';
import type { Gpu, GpuOptions } from './gpu.js';
import { createHost } from './host.js';
import { startCore } from './instantiate.js';
import { rareOperatorsFrom } from './rare-operators.js';
import type { Downloads } from '../sources/downloads.js';
import type { Source } from '../sources/source.js';
import type { GpuBuffer } from '../tensors/gpu-types.js';
import type { HandleHome } from '../tensors/handle.js';
import type { Tensor, TensorData } from '../tensors/tensor.js';
import type { Threads } from './threads.js';

export interface RuntimeOptions extends GpuOptions {
  /** The package's `operators.wasm`, for hosts where it can't be found beside the module. */
  operatorsWasm?: Source;
  /** False gives the same results on every host, at some cost in speed. True by default. */
  relaxedSimd?: boolean;
  /** The most threads to use. By default the host's cores, up to 4. */
  threads?: number;
  /**
   * The package's `core.wasm` or `core-threads.wasm`, for hosts where it can't be found beside the module or can't be
   * compiled.
   */
  wasm?: Source | WebAssembly.Module;
}

interface Owned {
  address: Address;
  destructor: 'deleteNetwork' | 'unloadNetwork';
}

const abandoned = new FinalizationRegistry<[Threads, Gpu]>(([threads, gpu]) => {
  threads.stop('the runtime is unreachable');
  gpu.close();
});

/** One instance of the core, with a memory of its own. Every call into it goes through here. */
export class Instance implements HandleHome {
  #bindings: Bindings | undefined;
  /** Undefined once that is done, since it keeps the memory alive. */
  #linkRareOperators: ((core: Bindings) => Promise<void>) | undefined;
  #whyClosed = '';
  #depth = 0;
  readonly #emptyStack: number;
  readonly #views = new Map<Address, TensorData[]>();
  readonly #finalizers = new FinalizationRegistry<Owned>((owned) => {
    this.#destroy(owned);
  });
  readonly backends: readonly string[];
  readonly threads: Threads;

  static async create(
    { operatorsWasm, relaxedSimd = true, wasm }: RuntimeOptions,
    threads: Threads,
    gpu: Gpu,
    downloads: Downloads,
  ): Promise<Instance> {
    if (typeof relaxedSimd !== 'boolean') throw wrongKind("the option 'relaxedSimd'", 'true or false', relaxedSimd);
    return new Instance(await startCore(wasm, threads, downloads), relaxedSimd, threads, gpu, operatorsWasm);
  }

  private constructor(
    bindings: Bindings,
    relaxedSimd: boolean,
    threads: Threads,
    readonly gpu: Gpu,
    operatorsWasm: Source | undefined,
  ) {
    this.#linkRareOperators = rareOperatorsFrom(operatorsWasm);
    const isShared = Object.prototype.toString.call(bindings.wasmMemory.buffer).includes('Shared');
    if (!isShared) threads.stop("the option 'wasm' gave core.wasm, and threads need core-threads.wasm");
    this.threads = bindings.kernelListener = threads;
    abandoned.register(this, [threads, gpu], this);
    bindings.host = createHost(bindings.wasmMemory);
    this.#bindings = bindings;
    this.#emptyStack = bindings.stackSave();
    this.backends = Object.freeze(this.call((core) => core.startRuntime(relaxedSimd, isShared, threads.plan.count)));
    if (!this.backends.includes('CpuAcc')) threads.stop('only CpuAcc uses threads, and this host lacks it');
  }

  get isOpen(): boolean {
    return this.#bindings !== undefined;
  }

  /** A new object whenever the memory has grown. */
  get heap(): ArrayBuffer {
    return this.#open().wasmMemory.buffer;
  }

  call<T>(action: (core: Bindings) => T): T {
    const core = this.#open();
    const stack = this.#depth > 0 ? core.stackSave() : this.#emptyStack;
    this.#depth++;
    try {
      return action(core);
    } catch (error) {
      // An exception skips the epilogues that would have given the stack back.
      core.stackRestore(stack);
      throw this.#explain(error);
    } finally {
      this.#depth--;
      this.gpu.carrier?.closeScopes();
    }
  }

  /** A place for a C++ object's cached views of the heap. It is emptied on closing, as a view keeps the memory alive. */
  viewCacheOf(address: Address): TensorData[] {
    const views: TensorData[] = [];
    this.#views.set(address, views);
    return views;
  }

  /** Returns a function that frees a C++ object. It is freed anyway once its owner is unreachable. */
  own(owner: object, address: Address, destructor: Owned['destructor']): () => void {
    const owned = { address, destructor };
    this.#finalizers.register(owner, owned, owned);
    return () => {
      if (this.#finalizers.unregister(owned)) this.#destroy(owned);
    };
  }

  get hasRareOperators(): boolean {
    return !this.#linkRareOperators;
  }

  async addRareOperators(): Promise<void> {
    await this.#linkRareOperators?.(this.#open());
    this.#linkRareOperators = undefined;
  }

  get hasGpu(): boolean {
    return this.gpu.carrier !== undefined;
  }

  readTensorSync(address: Address): Tensor | undefined {
    return this.call((core) => core.readTensor(address));
  }

  async readTensor(address: Address): Promise<Tensor> {
    const onHost = this.readTensorSync(address);
    if (onHost) return onHost;
    const { gpu } = this;
    const read = this.call(() => gpu.bindings.startRead(address));
    try {
      let copy;
      while (!(copy = this.call(() => gpu.bindings.advanceRead(read) >>> 0))) await gpu.nextEvent();
      return this.readTensorSync(copy) as Tensor;
    } finally {
      if (this.isOpen) this.call(() => gpu.bindings.endRead(read));
    }
  }

  /** Submits a copy to or from one of the app's buffers. Resolves to its error, if it has one. */
  borrow(buffer: GpuBuffer, what: string, copy: (id: number, bytes: number) => void): Promise<WeftError | undefined> {
    return this.call((core) => this.gpu.renew(core).borrow(buffer, what, (id) => copy(id, buffer.size)));
  }

  copyTensor(address: Address, buffer: GpuBuffer): Promise<WeftError | undefined> {
    return this.borrow(buffer, 'the handle', (id, bytes) => this.gpu.bindings.copyTensor(address, id, bytes));
  }

  freeTensor(address: Address): void {
    this.#bindings?._WeftFreeTensor(address);
  }

  /** Wasm memory never shrinks, so only dropping the instance gives it back. */
  close(): void {
    if (this.#depth > 0) throw new WeftError('invalid-state', "a runtime can't be disposed from inside a callback");
    this.#drop('the runtime has been disposed');
  }

  #destroy({ address, destructor }: Owned): void {
    this.#views.get(address)?.splice(0);
    this.#views.delete(address);
    if (this.#bindings) this.call((core) => core[destructor](address));
  }

  #drop(reason: string): void {
    for (const views of this.#views.values()) views.length = 0;
    this.#bindings = this.#linkRareOperators = undefined;
    this.#whyClosed = reason;
    this.threads.stop(reason);
    this.gpu.close();
    abandoned.unregister(this);
  }

  #open(): Bindings {
    if (!this.#bindings) throw new WeftError('invalid-state', this.#whyClosed);
    return this.#bindings;
  }

  #explain(error: unknown): unknown {
    if (error instanceof WeftError) return error;
    if (error instanceof CallbackFailure) return error.cause;
    if (error instanceof WebAssembly.RuntimeError) {
      // A trap runs no destructors, so nothing in this memory can be trusted again.
      this.#drop('the runtime stopped after an internal error: load the model again');
    }
    return new WeftError('internal', `weftnn failed: ${messageOf(error)}`, { cause: error });
  }
}
