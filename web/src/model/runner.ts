import { throwIfAborted, unlessAborted } from '../base/abort.js';
import type { Address, Bindings, ModelDescription } from '../engine/bindings.js';
import { type KeptCallbacks, lendWeakly } from '../base/callbacks.js';
import type { DebugEvent } from '../engine/reports.js';
import { WeftError } from '../base/errors.js';
import type { Instance } from '../engine/instance.js';
import type { Inputs } from './signature.js';
import { isPauseDue, pause } from '../base/pauses.js';
import { Ports } from './ports.js';
import { copyTensor } from '../tensors/copies.js';
import type { Tensor } from '../tensors/tensor.js';
import { ThreadTrials } from './thread-trials.js';

/** The multiply-adds between looks at the clock: few enough for the reference kernels. */
const WORK_PER_STEP = 4_000_000;
const ALL_WORK = 0;

/** Runs a loaded network, one job at a time. */
export class Runner {
  readonly ports: Ports;
  readonly description: ModelDescription;
  readonly #instance: Instance;
  readonly #address: Address;
  readonly #free: () => void;
  readonly #debugCallback: KeptCallbacks = new Set();
  /** Undefined with one thread. */
  #trials: ThreadTrials | undefined;
  #isDisposed = false;
  #isAdvancing = false;
  /** Settles when the last job in the queue has. */
  #queue: Promise<void> | undefined;

  constructor(
    instance: Instance,
    address: Address,
    readonly operators: KeptCallbacks,
  ) {
    this.#free = instance.own(this, address, 'unloadNetwork');
    this.#instance = instance;
    this.#address = address;
    this.description = this.call((core) => core.describeModel(address));
    this.ports = new Ports(instance, address, this.description);
  }

  get isUsable(): boolean {
    return !this.#isDisposed && this.#instance.isOpen;
  }

  useThreads(count: number): void {
    this.#trials = count > 1 ? new ThreadTrials(count) : undefined;
  }

  setDebugCallback(callback: ((event: DebugEvent) => void) | undefined): void {
    this.call((core, model) => {
      this.#debugCallback.clear();
      core.setDebugCallback(model, callback && lendWeakly(callback, this.#debugCallback));
    });
  }

  call<T>(action: (core: Bindings, model: Address) => T): T {
    if (this.#isDisposed) throw new WeftError('invalid-state', 'the model has been disposed');
    return this.#instance.call((core) => action(core, this.#address));
  }

  /** Does the job at once if the model is idle. Otherwise it waits its turn, with a copy of the inputs. */
  schedule<T>(inputs: Inputs, signal: AbortSignal | undefined, job: (tensors: Tensor[]) => T | Promise<T>) {
    const tensors = this.#admit(inputs);
    throwIfAborted(signal);
    const ahead = this.#queue;
    const copies = ahead && tensors.map(copyTensor);
    const result = ahead ? ahead.then(() => job(copies as Tensor[])) : job(tensors);
    if (!(result instanceof Promise)) return result;
    const leave = () => {
      if (this.#queue === queue) this.#queue = undefined;
    };
    const queue = (this.#queue = result.then(leave, leave));
    return ahead ? unlessAborted(result, signal) : result;
  }

  /** For a job. Returns a promise only if the run is long enough to need pauses. */
  execute(tensors: readonly Tensor[], signal: AbortSignal | undefined): Promise<void> | undefined {
    throwIfAborted(signal);
    this.#start(tensors);
    return this.#advanceForAWhile(signal) ? undefined : this.#finishWithPauses(signal);
  }

  executeSync(inputs: Inputs): void {
    const tensors = this.#admit(inputs);
    if (this.#queue)
      throw new WeftError('invalid-state', "runSync can't start until the model's other runs have ended");
    this.#start(tensors);
    this.#advance(ALL_WORK);
  }

  dispose(withInstance: boolean): void {
    if (this.#isAdvancing) throw new WeftError('invalid-state', "a model can't be disposed from inside its own run");
    this.#isDisposed = true;
    if (withInstance) this.#instance.close();
    this.#free();
  }

  #admit(inputs: Inputs): Tensor[] {
    if (this.#isDisposed) throw new WeftError('invalid-state', 'the model has been disposed');
    if (this.#isAdvancing) throw new WeftError('invalid-state', "a model can't be run from inside its own run");
    return this.ports.checkInputs(inputs);
  }

  #start(tensors: readonly Tensor[]): void {
    this.#trials?.beginRun(tensors);
    // Starting may call a custom operator's shape function.
    this.#isAdvancing = true;
    try {
      this.call((core, model) => {
        this.ports.writeShapes(tensors);
        core._WeftStartRun(model);
        this.ports.writeElements(tensors);
      });
    } finally {
      this.#isAdvancing = false;
    }
  }

  #advance(work: number): boolean {
    this.#isAdvancing = true;
    // This may be inside a callback of another model's run.
    const outer = this.#instance.threads.allow(this.#trials?.threads ?? 1);
    try {
      const isDone = this.call((core, model) => core._WeftAdvanceRun(model, work)) !== 0;
      if (isDone) this.#trials?.endRun();
      return isDone;
    } finally {
      this.#instance.threads.allow(outer);
      this.#isAdvancing = false;
    }
  }

  #advanceForAWhile(signal: AbortSignal | undefined): boolean {
    const start = Date.now();
    while (!this.#advance(WORK_PER_STEP)) {
      throwIfAborted(signal);
      if (isPauseDue(start)) return false;
    }
    return true;
  }

  async #finishWithPauses(signal: AbortSignal | undefined): Promise<void> {
    do {
      await pause();
      throwIfAborted(signal);
    } while (!this.#advanceForAWhile(signal));
  }
}
