import { throwIfAborted, unlessAborted } from '../../base/abort.js';
import { DISPOSE } from '../../base/dispose.js';
import { WeftError, checkOptions } from '../../base/errors.js';
import { isPauseDue, pause } from '../../base/pauses.js';
import type { PortInfo } from '../../engine/reports.js';
import { type Feed, type Inputs, type OutputArrays, Signature, copyFeed, isData } from '../../model/signature.js';
import type { HandleHome } from '../../tensors/handle.js';
import type { Description } from './description.js';
import type { Machine } from './machine.js';
import { Ports, type Results, checkShapes } from './ports.js';

interface RunOptions {
  outputs?: OutputArrays;
  signal?: AbortSignal;
}

const RUN_OPTIONS = ['outputs', 'signal'];
const RUN_SYNC_OPTIONS = ['outputs'];
const NO_OPTIONS: RunOptions = {};
const NO_DATA = new Uint8Array();

export class CompiledModel {
  readonly inputs: readonly PortInfo[];
  readonly outputs: readonly PortInfo[];
  readonly state: Readonly<Record<string, string>>;
  readonly #signature: Signature;
  /** All that holds on to the module's memory. */
  #loaded: { machine: Machine; ports: Ports } | undefined;
  /** Settles when the last job in the queue has. */
  #queue: Promise<void> | undefined;
  /** What `runSync` reuses from one call to the next, so as to make no garbage. */
  readonly #syncFeeds: Feed[] = [];
  #syncResults: Results | undefined;

  constructor(machine: Machine, description: Description) {
    // Copies, so that no model sees what the caller does to another's.
    this.inputs = JSON.parse(JSON.stringify(description.inputs)) as PortInfo[];
    this.outputs = JSON.parse(JSON.stringify(description.outputs)) as PortInfo[];
    const { state } = description;
    this.state = Object.fromEntries(state);
    // It makes no handles, so none is at home here.
    this.#signature = new Signature(this, {} as HandleHome);
    this.#loaded = { machine, ports: new Ports(this.#signature, state, machine.ports) };
  }

  async run(inputs: Inputs, options = NO_OPTIONS): Promise<Results> {
    const feeds = this.#admit(inputs, options, RUN_OPTIONS, []);
    const { signal } = options;
    const arrays = options.outputs && { ...options.outputs };
    throwIfAborted(signal);
    const ahead = this.#queue;
    const copies = ahead ? feeds.map(copyFeed) : feeds;
    const job = () => {
      throwIfAborted(signal);
      this.#open().ports.writeInputs(copies);
      return this.#carryOn(0, arrays, signal);
    };
    const result = ahead ? ahead.then(job) : job();
    if (!(result instanceof Promise)) return result;
    this.#enqueue(result);
    return ahead ? unlessAborted(ahead, signal).then(() => result) : result;
  }

  runSync(inputs: Inputs, options = NO_OPTIONS): Results {
    const feeds = this.#admit(inputs, options, RUN_SYNC_OPTIONS, this.#syncFeeds);
    const { machine, ports } = this.#open();
    if (!this.#queue) ports.writeInputs(feeds);
    // They must not keep the caller's tensors alive.
    for (let i = 0; i < feeds.length; i++) {
      const feed = feeds[i];
      if (isData(feed)) feed.data = NO_DATA;
    }
    if (this.#queue)
      throw new WeftError('invalid-state', "runSync can't start until the model's other runs have ended");
    for (let part = 0; part < machine.partCount; part++) machine.runPart(part);

    const { outputs } = options;
    const earlier = this.#syncResults;
    const results = earlier && outputs && ports.refill(earlier, outputs) ? earlier : ports.readOutputs(outputs);
    this.#syncResults = outputs && results;
    ports.advanceState();
    return results;
  }

  /** Takes its turn among the runs. */
  resetState(): void {
    const { ports } = this.#open();
    if (this.#queue) this.#enqueue(this.#queue.then(ports.resetState.bind(ports)));
    else ports.resetState();
  }

  dispose(): void {
    this.#loaded = this.#syncResults = undefined;
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #open() {
    if (!this.#loaded) throw new WeftError('invalid-state', 'the model has been disposed');
    return this.#loaded;
  }

  #admit(inputs: Inputs, options: RunOptions, known: string[], feeds: Feed[]): Feed[] {
    checkOptions(options, known);
    this.#signature.checkWishes(options);
    this.#open();
    checkShapes(this.#signature.checkInputs(inputs, feeds), this.#signature);
    return feeds;
  }

  #enqueue(job: Promise<unknown>): void {
    const leave = () => {
      if (this.#queue === queue) this.#queue = undefined;
    };
    const queue = (this.#queue = job.then(leave, leave));
  }

  /** Returns a promise only if the run is long enough to need a pause. The state advances last. */
  #carryOn(part: number, arrays: OutputArrays | undefined, signal?: AbortSignal): Results | Promise<Results> {
    const { machine, ports } = this.#open();
    for (const start = Date.now(); ;) {
      throwIfAborted(signal);
      machine.runPart(part++);
      if (part === machine.partCount) break;
      if (isPauseDue(start)) return pause().then(() => this.#carryOn(part, arrays, signal));
    }
    const results = ports.readOutputs(arrays);
    ports.advanceState();
    return results;
  }
}
