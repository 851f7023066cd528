import { asCallback } from '../base/callbacks.js';
import { DISPOSE } from '../base/dispose.js';
import { type Tolerance, checkDebugCallback, checkDebugged, copyExpected, runWatched } from './debugging.js';
import { checkOptions, isRecord } from '../base/errors.js';
import type { Graph } from '../engine/graph.js';
import type { GpuDevice } from '../tensors/gpu-types.js';
import { type ProfileOptions, profile } from './profiling.js';
import type { Runner } from './runner.js';
import type { DebugEvent, Finding, PortInfo, Profile } from '../engine/reports.js';
import type { OutputArrays, Signature } from './signature.js';
import type { TensorLike } from '../tensors/tensor.js';
import type { BufferName, InputsOf, ModelTypes, OutputName, ResultsOf } from './typing.js';
import type { ThreadCount } from '../engine/threads.js';

export interface RunOptions<Kept extends string = string, Targets extends OutputArrays = OutputArrays> {
  /** Arrays to fill, by output name, in place of new ones: each of its output's type and length, or a GPUBuffer. */
  outputs?: Targets;
  /** Outputs to leave inside the runtime, and to return as handles. */
  keep?: readonly Kept[];
  signal?: AbortSignal;
}

interface ModelTraits {
  threads: ThreadCount;
  isDebugged: boolean;
  ownsInstance: boolean;
}

const RUN_OPTIONS = ['outputs', 'keep', 'signal'];
const RUN_SYNC_OPTIONS = ['outputs', 'keep'];

/** A checked copy, since the caller may change the options before the run ends. */
export function readRunOptions(options: RunOptions, signature: Signature): RunOptions {
  checkOptions(options, RUN_OPTIONS);
  signature.checkWishes(options);
  const { outputs, keep, signal } = options;
  return { outputs: outputs && { ...outputs }, keep: keep?.slice(), signal };
}

/** By a member, since a model in a worker has another class. */
export function isModel(value: unknown): value is Model {
  return isRecord(value) && typeof value.recordTensors === 'function';
}

/** A network that is loaded and ready to run. */
export class Model<Types extends ModelTypes = ModelTypes> {
  readonly inputs: readonly PortInfo[];
  readonly outputs: readonly PortInfo[];
  /** For each input that is state, the output that becomes it. */
  readonly state: Readonly<Record<string, string>>;
  /** The number of threads that a run may use. */
  readonly threads: number;
  /** Why that is fewer than were asked for, or than the default. */
  readonly threadsReason: string | undefined;
  readonly #runner: Runner;
  readonly #isDebugged: boolean;
  readonly #ownsInstance: boolean;

  /** @internal */
  constructor(runner: Runner, traits: ModelTraits) {
    this.inputs = runner.ends.inputs;
    this.outputs = runner.ends.outputs;
    this.state = runner.ends.state;
    this.threads = traits.threads.count;
    runner.useThreads(this.threads);
    this.threadsReason = traits.threads.reason;
    this.#runner = runner;
    this.#isDebugged = traits.isDebugged;
    this.#ownsInstance = traits.ownsInstance;
  }

  /** The backends that it uses now, by preference: those asked for that this host has, less a GPU that it has left. */
  get backends(): readonly string[] {
    return this.#runner.choice.backends;
  }

  /** Why it doesn't use the GPU that was asked for; or, with `backends: 'auto'`, what it chose and why. */
  get backendsReason(): string | undefined {
    return this.#runner.choice.backendsReason;
  }

  /** True until `backends: 'auto'` has chosen, which takes a few runs. */
  get isChoosing(): boolean {
    return this.#runner.choice.isChoosing;
  }

  /** The device whose buffers it takes as inputs and outputs, if its runtime has one. */
  get gpu(): GpuDevice | undefined {
    return this.#runner.device;
  }

  /** Runs queue, and a long one lets the event loop turn. The inputs may be reused as soon as this returns. */
  async run<Kept extends OutputName<Types> = never, Targets extends OutputArrays = OutputArrays>(
    inputs: InputsOf<Types>,
    options?: RunOptions<Kept, Targets>,
  ): Promise<ResultsOf<Types, Kept, BufferName<Targets>>> {
    const wishes = options === undefined ? undefined : readRunOptions(options, this.#runner.ports.signature);
    return this.#runner.run(inputs, wishes, wishes?.signal) as Promise<never>;
  }

  runSync<Kept extends OutputName<Types> = never>(
    inputs: InputsOf<Types>,
    options?: Omit<RunOptions<Kept>, 'signal'>,
  ): ResultsOf<Types, Kept> {
    if (options !== undefined) {
      checkOptions(options, RUN_SYNC_OPTIONS);
      this.#runner.ports.signature.checkWishes(options);
    }
    return this.#runner.runSync(inputs, options) as ResultsOf<Types, Kept>;
  }

  /** The runs that are called after this start from zeros and empty caches, as the first did. */
  resetState(): void {
    this.#runner.resetState();
  }

  /** Runs the model and times each layer. */
  profile(inputs: InputsOf<Types>, options: ProfileOptions = {}): Promise<Profile> {
    return profile(this.#runner, inputs, options);
  }

  /** Replaces any earlier callback. The model must have been loaded with `debug`. */
  registerDebugCallback(callback: ((event: DebugEvent) => void) | null): void {
    checkDebugCallback(callback, this.#isDebugged);
    this.#runner.setDebugCallback(callback ? asCallback(callback) : undefined);
  }

  /** Runs the model, and returns every tensor that it reports. */
  async recordTensors(inputs: InputsOf<Types>, options: { signal?: AbortSignal } = {}): Promise<DebugEvent[]> {
    checkOptions(options, ['signal']);
    checkDebugged(this.#isDebugged);
    const events: DebugEvent[] = [];
    const record = (event: DebugEvent) => void events.push(event);
    return runWatched(
      this.#runner,
      inputs,
      options.signal,
      (core, model) => core.watch(model, record),
      () => events,
    );
  }

  /** Runs the model, and returns the first reported tensor that holds a NaN or an infinity. */
  async findNonFinite(inputs: InputsOf<Types>, options: { signal?: AbortSignal } = {}): Promise<Finding | undefined> {
    checkOptions(options, ['signal']);
    checkDebugged(this.#isDebugged);
    return runWatched(
      this.#runner,
      inputs,
      options.signal,
      (core, model) => core.searchForNonFinite(model),
      (core, model) => core.getFinding(model),
    );
  }

  /**
   * Runs the model, and returns the first reported tensor that differs from the expected one of its name.
   * Those come from running another model, from `recordTensors`, or from an object keyed by tensor name.
   */
  async findDifference(
    inputs: InputsOf<Types>,
    expected: Model | readonly Pick<DebugEvent, 'tensorName' | 'tensor'>[] | Readonly<Record<string, TensorLike>>,
    options: Tolerance & { signal?: AbortSignal } = {},
  ): Promise<Finding | undefined> {
    checkOptions(options, ['absolute', 'relative', 'signal']);
    checkDebugged(this.#isDebugged);
    const { absolute, relative, signal } = options;
    const copies = this.#runner.ports.signature.copyInputs(inputs);
    const events = isModel(expected) ? await expected.recordTensors(copies, { signal }) : copyExpected(expected);
    return runWatched(
      this.#runner,
      copies,
      signal,
      (core, model) => core.searchForDifference(model, events, absolute, relative),
      (core, model) => core.getFinding(model),
    );
  }

  /** The optimized graph. */
  toJSON(): Graph {
    return JSON.parse(Model.jsonOf(this)) as Graph;
  }

  /** @internal */
  static jsonOf<Types extends ModelTypes>(model: Model<Types>): string {
    return model.#runner.call((core, address) => core.modelToJson(address));
  }

  /** The optimized graph, for Graphviz. */
  toDot(): string {
    return this.#runner.call((core, model) => core.modelToDot(model));
  }

  /** Frees the model's memory now, and ends its unfinished runs. A model that becomes unreachable is freed too. */
  dispose(): void {
    this.#runner.dispose(this.#ownsInstance);
  }

  [DISPOSE](): void {
    this.dispose();
  }
}
