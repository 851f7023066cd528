import { throwIfAborted, unlessAborted } from '../base/abort.js';
import { type Address, type Bindings, DONE, WAITING } from '../engine/bindings.js';
import { type KeptCallbacks, lendWeakly } from '../base/callbacks.js';
import type { DebugEvent } from '../engine/reports.js';
import { WeftError } from '../base/errors.js';
import type { Choice } from '../engine/gpu.js';
import { type GpuDevice, isGpuBuffer } from '../tensors/gpu-types.js';
import type { Instance } from '../engine/instance.js';
import { type Ends, type Feed, type Inputs, type Wishes, copyFeed, isBuffer, isData } from './signature.js';
import { isPauseDue, pause } from '../base/pauses.js';
import { type AnyResults, Ports } from './ports.js';
import { Handle } from '../tensors/handle.js';
import { ThreadTrials } from './thread-trials.js';

/** The multiply-adds between looks at the clock: few enough for the reference kernels. */
const WORK_PER_STEP = 4_000_000;
/** Copying large results takes a while too, so it gets a task of its own after this much work. */
const MOST_MS_BEFORE_READING = 10;
const ALL_WORK = 0;
const NO_WISHES: Wishes = {};
const NO_FEEDS: Feed[] = [];
const NO_DATA = new Uint8Array();

const needsWaiting = () => new WeftError('invalid-state', "runSync can't wait for the GPU: use run");

async function throwFirst(errors: (Promise<WeftError | undefined> | undefined)[]): Promise<void> {
  for (const pending of errors) {
    const error = await pending;
    if (error) throw error;
  }
}

/** Runs a loaded network, one job at a time. */
export class Runner {
  readonly ports: Ports;
  readonly ends: Ends;
  readonly #instance: Instance;
  readonly #address: Address;
  readonly #free: () => void;
  readonly #debugCallback: KeptCallbacks = new Set();
  /** Undefined with one thread. */
  #trials: ThreadTrials | undefined;
  #isDisposed = false;
  #isAdvancing = false;
  /** For the GPU. */
  #isWaiting = false;
  #isTryingGpu = false;
  /** Whether the last run did. The next then reads the clock, which is slow, only if it needs a second step. */
  #tookOneStep = false;
  /** Settles when the last job in the queue has. */
  #queue: Promise<void> | undefined;
  /** What `runSync` reuses from one call to the next, so as to make no garbage. */
  readonly #syncFeeds: Feed[] = [];
  #syncResults: AnyResults | undefined;

  // The calls into the core, and their arguments. Closures that were made for each run would be garbage too.
  #feeds: readonly Feed[] = NO_FEEDS;
  #wishes = NO_WISHES;
  #work = ALL_WORK;
  #needsFinishing = false;
  readonly #startRun = (core: Bindings) => {
    this.#needsFinishing = this.ports.writeRecords(this.#feeds, this.#wishes);
    core._WeftStartRun(this.#address);
    this.ports.writeElements(this.#feeds);
  };
  readonly #advanceRun = (core: Bindings) => core._WeftAdvanceRun(this.#address, this.#work);
  readonly #finishRun = (core: Bindings) => {
    core._WeftFinishRun(this.#address, true);
  };

  constructor(
    instance: Instance,
    address: Address,
    readonly choice: Choice,
    readonly operators: KeptCallbacks,
  ) {
    this.#free = instance.own(this, address, 'unloadNetwork');
    this.#instance = instance;
    this.#address = address;
    const { inputs, outputs, state, records, maxRank } = this.call((core) => core.describeModel(address));
    this.ends = { inputs, outputs, state: Object.fromEntries(state) };
    this.ports = new Ports(instance, address, this.ends, records, maxRank);
  }

  get isUsable(): boolean {
    return !this.#isDisposed && this.#instance.isOpen;
  }

  get device(): GpuDevice | undefined {
    return this.#instance.gpu.carrier?.device;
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
    return this.#open().call((core) => action(core, this.#address));
  }

  /** Does the job at once if the model is idle. Otherwise it waits its turn, with a copy of the inputs. */
  schedule<T>(inputs: Inputs, signal: AbortSignal | undefined, job: (feeds: Feed[]) => T | Promise<T>) {
    const feeds = this.#admit(inputs);
    throwIfAborted(signal);
    if (!feeds.some(isBuffer)) return this.#schedule(feeds, signal, job);
    const copies: Handle[] = [];
    try {
      this.ports.copyFromBuffers(feeds, copies);
      return this.#schedule(feeds, signal, job);
    } finally {
      for (const copy of copies) copy.dispose();
    }
  }

  #schedule<T>(feeds: Feed[], signal: AbortSignal | undefined, job: (feeds: Feed[]) => T | Promise<T>) {
    const ahead = this.#queue;
    const copies = ahead ? feeds.map(copyFeed) : feeds;
    const result = ahead ? ahead.then(() => job(copies)) : job(feeds);
    if (!(result instanceof Promise)) return result;
    this.#enqueue(result, feeds);
    // Once it has started, only the job can tell whether it was aborted before it changed the state.
    return ahead ? unlessAborted(ahead, signal).then(() => result) : result;
  }

  /** For a job. It leaves the state as it is, and returns a promise only if the run is long enough to need pauses. */
  execute(feeds: readonly Feed[], signal: AbortSignal | undefined, wishes = NO_WISHES): Promise<void> | undefined {
    throwIfAborted(signal);
    const start = this.#tookOneStep ? undefined : Date.now();
    this.#start(feeds, wishes);
    // The GPU can be tried only while the event loop turns.
    this.#isWaiting = false;
    return !this.choice.isChoosing && this.#advanceForAWhile(signal, start)
      ? undefined
      : this.#finishWithPauses(feeds, signal);
  }

  run(inputs: Inputs, wishes = NO_WISHES, signal?: AbortSignal): AnyResults | Promise<AnyResults> {
    if (this.#queue || this.#instance.hasGpu) return this.#runInTurn(inputs, wishes, signal);
    // This is most runs, and closures would be a good part of a small one's time.
    const feeds = this.#admit(inputs);
    const rest = this.execute(feeds, signal, wishes);
    if (!rest) return this.#finish(this.ports.readOutputs(wishes));
    const results = rest.then(this.#read.bind(this, wishes));
    this.#enqueue(results, feeds);
    return results;
  }

  #runInTurn(inputs: Inputs, wishes: Wishes, signal: AbortSignal | undefined): AnyResults | Promise<AnyResults> {
    const read = () => this.#read(wishes);
    const finish: () => AnyResults | Promise<AnyResults> = this.#fillsBuffers(wishes)
      ? () => throwFirst(this.call(() => this.ports.copyToBuffers(wishes.outputs))).then(read)
      : read;
    return this.schedule(inputs, signal, (feeds) => this.execute(feeds, signal, wishes)?.then(finish) ?? finish());
  }

  #read(wishes: Wishes): AnyResults {
    return this.#finish(this.call(() => this.ports.readOutputs(wishes)));
  }

  runSync(inputs: Inputs, wishes = NO_WISHES): AnyResults {
    const feeds = this.#admit(inputs, this.#syncFeeds);
    try {
      if (this.#queue)
        throw new WeftError('invalid-state', "runSync can't start until the model's other runs have ended");
      const { backends, isChoosing } = this.choice;
      if (isChoosing || backends.includes('GpuAcc') || feeds.some(isBuffer) || this.#fillsBuffers(wishes))
        throw needsWaiting();
      this.#start(feeds, wishes);
    } finally {
      // They must not keep the caller's tensors alive.
      for (let i = 0; i < feeds.length; i++) {
        const feed = feeds[i];
        if (isData(feed)) feed.data = NO_DATA;
        else feeds[i] = undefined;
      }
    }
    if (!this.#advance(ALL_WORK)) throw needsWaiting();
    const { outputs, keep } = wishes;
    const earlier = this.#syncResults;
    if (earlier && outputs && !keep && this.ports.refill(earlier, outputs)) return this.#finish(earlier);
    const results = this.ports.readOutputs(wishes);
    const areAllOwn = outputs && Object.keys(outputs).length === Object.keys(results).length;
    this.#syncResults = areAllOwn ? results : undefined;
    return this.#finish(results);
  }

  /** Takes its turn among the runs. */
  resetState(): void {
    const reset = () => {
      this.call((core, model) => core.resetState(model));
    };
    this.#open();
    if (this.#queue && !this.#isAdvancing) this.#enqueue(this.#queue.then(reset), NO_FEEDS);
    else reset();
  }

  dispose(withInstance: boolean): void {
    if (this.#isAdvancing) throw new WeftError('invalid-state', "a model can't be disposed from inside its own run");
    this.#isDisposed = true;
    if (withInstance) this.#instance.close();
    this.#free();
  }

  #fillsBuffers({ outputs }: Wishes): boolean {
    return this.#instance.hasGpu && Object.values(outputs ?? {}).some(isGpuBuffer);
  }

  #open(): Instance {
    if (this.#isDisposed) throw new WeftError('invalid-state', 'the model has been disposed');
    return this.#instance;
  }

  #enqueue(job: Promise<unknown>, feeds: readonly Feed[]): void {
    const retained = feeds.filter((feed) => feed instanceof Handle).map((handle) => handle.retain());
    const leave = () => {
      for (const handle of retained) handle.release();
      if (this.#queue === queue) this.#queue = undefined;
    };
    const queue = (this.#queue = job.then(leave, leave));
  }

  #admit(inputs: Inputs, reused?: Feed[]): Feed[] {
    this.#open();
    if (this.#isAdvancing) throw new WeftError('invalid-state', "a model can't be run from inside its own run");
    return this.ports.checkInputs(inputs, reused);
  }

  #start(feeds: readonly Feed[], wishes: Wishes): void {
    this.#trials?.beginRun(feeds);
    // Starting may call a custom operator's shape function.
    this.#isAdvancing = true;
    this.#feeds = feeds;
    this.#wishes = wishes;
    try {
      this.#open().call(this.#startRun);
    } finally {
      this.#isAdvancing = false;
      this.#feeds = NO_FEEDS;
      this.#wishes = NO_WISHES;
    }
  }

  #advance(work: number): boolean {
    this.#isAdvancing = true;
    this.#work = work;
    // This may be inside a callback of another model's run.
    const outer = this.#instance.threads.allow(this.#trials?.threads ?? 1);
    try {
      const progress = this.#open().call(this.#advanceRun);
      this.#isWaiting = progress === WAITING;
      if (progress === DONE) this.#trials?.endRun();
      return progress === DONE;
    } finally {
      this.#instance.threads.allow(outer);
      this.#isAdvancing = false;
    }
  }

  /** The state advances last, once nothing else can fail. */
  #finish(results: AnyResults): AnyResults {
    if (this.#needsFinishing) this.#instance.call(this.#finishRun);
    return results;
  }

  #advanceForAWhile(signal: AbortSignal | undefined, start: number | undefined): boolean {
    this.#tookOneStep = true;
    while (!this.#advance(WORK_PER_STEP)) {
      this.#tookOneStep = false;
      throwIfAborted(signal);
      if (this.#isWaiting || isPauseDue((start ??= Date.now()))) return false;
    }
    return true;
  }

  /** Lets the GPU try the last run's inputs, in the background. */
  async #tryGpu(): Promise<void> {
    const { gpu } = this.#instance;
    this.#isTryingGpu = true;
    try {
      let progress;
      let since = 0;
      do {
        if (progress === WAITING || isPauseDue(since)) {
          await (progress === WAITING ? gpu.nextEvent() : pause());
          since = Date.now();
        }
        // It may call a custom operator.
        this.#isAdvancing = true;
        progress = this.call((_, model) => gpu.bindings.advanceTrial(model));
        this.#isAdvancing = false;
      } while (progress !== DONE);
    } catch {
      // The model is disposed, or the trial has failed and has given the reason.
      this.#isAdvancing = false;
    }
    this.#isTryingGpu = false;
  }

  async #finishWithPauses(feeds: readonly Feed[], signal: AbortSignal | undefined): Promise<void> {
    let since;
    do {
      await (this.#isWaiting ? unlessAborted(this.#instance.gpu.nextEvent(), signal) : pause());
      throwIfAborted(signal);
      since = Date.now();
    } while (!this.#advanceForAWhile(signal, since));
    this.#tookOneStep = false;
    if (!this.#instance.hasGpu) return isPauseDue(since, MOST_MS_BEFORE_READING) ? pause() : undefined;
    if (this.choice.isChoosing && !this.#isTryingGpu) void this.#tryGpu();
    await throwFirst(feeds.map((feed) => (feed as Partial<Handle> | undefined)?.refusal));
  }
}
