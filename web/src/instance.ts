import type { Address, Bindings, Host } from './bindings.js';
import { compileCore } from './compile.js';
import createCore from './core.js';
import { WeftError, describe, isRecord, messageOf, wrongKind } from './errors.js';
import type { Source } from './source.js';
import { ARRAYS, type Tensor, type TensorData, copyArray, isList, toTensor } from './tensor.js';
import { type ThreadCount, type Threads, oneThread } from './threads.js';

export interface RuntimeOptions {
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

/** Carries what a user's callback threw through the core, unchanged. */
class CallbackFailure extends Error {}

/** Wraps a user's function for the core to call. */
export function asCallback<A extends unknown[], R>(callback: (...args: A) => R): (...args: A) => R {
  return (...args) => {
    try {
      return callback(...args);
    } catch (cause) {
      throw new CallbackFailure('a callback threw', { cause });
    }
  };
}

function createHost(memory: WebAssembly.Memory): Host {
  return {
    raise(code, message) {
      throw new WeftError(code, message);
    },
    describe,
    isInt64: (value) => (typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value)),
    isList,
    isRecord,
    toTensor: (value, what) => toTensor(value, what),
    read({ shape, type, quantization }, address, byteCount) {
      const { buffer } = copyArray(new Uint8Array(memory.buffer, address, byteCount), 'uint8');
      return { data: new ARRAYS[type](buffer), shape, type, ...(quantization && { quantization }) } as Tensor;
    },
    write(data, address) {
      if (data.length === 0) return;
      new Uint8Array(memory.buffer).set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), address);
    },
  };
}

function instantiate(module: WebAssembly.Module): Promise<Bindings> {
  const ignore = () => undefined;
  return new Promise((resolve, reject) => {
    const fail = (cause: unknown) => {
      const code = cause instanceof RangeError ? 'out-of-memory' : 'wasm-unavailable';
      reject(new WeftError(code, `can't start weftnn's core: ${messageOf(cause)}`, { cause }));
    };
    createCore({
      instantiateWasm(imports, receive) {
        WebAssembly.instantiate(module, imports)
          .then((instance) => {
            receive(instance, module);
          })
          .catch(fail);
        return {};
      },
      print: ignore,
      printErr: ignore,
    }).then(resolve, fail);
  });
}

/** Falls back on the core with unshared memory, which hosts refuse less often. */
async function startCore(wasm: RuntimeOptions['wasm'], threads: Threads): Promise<Bindings> {
  if (wasm === undefined && threads.plan.count > 1) {
    try {
      return await instantiate(await compileCore(undefined, true));
    } catch (error) {
      threads.stop(messageOf(error));
    }
  }
  return instantiate(await compileCore(wasm, false));
}

const abandoned = new FinalizationRegistry<Threads>((threads) => {
  threads.stop('the runtime is unreachable');
});

/** One instance of the core, with a memory of its own. Every call into it goes through here. */
export class Instance {
  #bindings: Bindings | undefined;
  #whyClosed = '';
  #depth = 0;
  readonly #views = new Map<Address, TensorData[]>();
  readonly #finalizers = new FinalizationRegistry<Owned>((owned) => {
    this.#destroy(owned);
  });
  readonly backends: readonly string[];
  readonly threads: Threads;

  static async create({ relaxedSimd = true, wasm }: RuntimeOptions, threads: Threads): Promise<Instance> {
    if (typeof relaxedSimd !== 'boolean') throw wrongKind("the option 'relaxedSimd'", 'true or false', relaxedSimd);
    return new Instance(await startCore(wasm, threads), relaxedSimd, threads);
  }

  private constructor(bindings: Bindings, relaxedSimd: boolean, threads: Threads) {
    const isShared = Object.prototype.toString.call(bindings.wasmMemory.buffer).includes('Shared');
    if (!isShared) threads.stop("the option 'wasm' gave core.wasm, and threads need core-threads.wasm");
    this.threads = bindings.kernelListener = threads;
    abandoned.register(this, threads, this);
    bindings.host = createHost(bindings.wasmMemory);
    this.#bindings = bindings;
    this.backends = Object.freeze(this.call((core) => core.startRuntime(relaxedSimd, isShared, threads.plan.count)));
    if (!this.backends.includes('CpuAcc')) threads.stop('only CpuAcc uses threads, and this host lacks it');
  }

  /** The threads that a model gets, once their workers are ready. */
  async threadsFor(model: Address, asked: number | undefined, backends: readonly string[]): Promise<ThreadCount> {
    const { threads } = this;
    if (asked === 1) return { count: 1 };
    if (threads.plan.count > 1) {
      if (backends[0] !== 'CpuAcc') return oneThread('only CpuAcc uses threads');
      if (this.call((core) => core.isSmall(model))) return oneThread('the model is so small that one thread is faster');
      const [memory, board] = this.call((core) => [core.wasmMemory, core.getTaskBoard()] as const);
      await threads.attach(memory, board, () => {
        this.call((core) => {
          core.compileTaskLoop();
        });
      });
    }
    const { count, reason = `the runtime was created with ${count}` } = threads.plan;
    if (asked === undefined) return threads.plan;
    return asked <= count ? { count: asked } : { count, reason };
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
    const stack = core.stackSave();
    this.#depth++;
    try {
      return action(core);
    } catch (error) {
      // An exception skips the epilogues that would have given the stack back.
      core.stackRestore(stack);
      throw this.#explain(error);
    } finally {
      this.#depth--;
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
    this.#bindings = undefined;
    this.#whyClosed = reason;
    this.threads.stop(reason);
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
