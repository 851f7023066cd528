import { type Tolerance, checkDebugCallback, copyExpected } from '../model/debugging.js';
import { DISPOSE } from '../base/dispose.js';
import { WeftError, checkOptions } from '../base/errors.js';
import type { Graph } from '../engine/graph.js';
import type { DebugEvent, Finding, PortInfo, Profile } from '../engine/reports.js';
import { type Model, type RunOptions, isModel, readRunOptions } from '../model/model.js';
import type { ProfileOptions } from '../model/profiling.js';
import type { Channel } from './channel.js';
import { type RunMethod, type SentHandle, buffersIn, isSentHandle, swapHandles } from './protocol.js';
import { type Inputs, Signature, arrayFor } from '../model/signature.js';
import { copyArray } from '../tensors/copies.js';
import { Handle } from '../tensors/handle.js';
import type { Tensor } from '../tensors/tensor.js';

interface Abortable {
  signal?: AbortSignal;
}

const disposed = () => new WeftError('invalid-state', 'the model has been disposed');

const abandoned = new FinalizationRegistry<Channel>((channel) => {
  channel.close(disposed());
});

/** A handle keeps its model, and so the worker, alive. */
const owners = new WeakMap<Handle, RemoteModel>();

/** Stands in for a Model that lives in a worker. */
export class RemoteModel implements Pick<Model, keyof Model> {
  readonly inputs: readonly PortInfo[];
  readonly outputs: readonly PortInfo[];
  readonly state: Readonly<Record<string, string>>;
  readonly threads: number;
  readonly threadsReason: string | undefined;
  readonly #channel: Channel;
  readonly #signature: Signature;
  #debugCallback: ((event: DebugEvent) => void) | null = null;

  constructor(channel: Channel) {
    const { facts } = channel;
    this.inputs = facts.inputs;
    this.outputs = facts.outputs;
    this.state = facts.state;
    this.threads = facts.threads;
    this.threadsReason = facts.threadsReason;
    this.#channel = channel;
    this.#signature = new Signature(facts, channel);
    abandoned.register(this, channel);
  }

  get backends(): readonly string[] {
    return this.#channel.facts.backends;
  }

  get backendsReason(): string | undefined {
    return this.#channel.facts.backendsReason;
  }

  get isChoosing(): boolean {
    return this.#channel.facts.isChoosing;
  }

  get gpu(): undefined {
    return undefined;
  }

  async run(inputs: Inputs, options: RunOptions = {}): Promise<never> {
    const { outputs, keep, signal } = readRunOptions(options, this.#signature);
    const hasState = this.#signature.outputs.some(({ isState }) => isState);
    const owns = this.#signature.outputs.flatMap((port) => {
      const own = arrayFor(port, outputs);
      return own ? [{ port, own }] : [];
    });
    // With stand-ins for them, the worker finds an array of the wrong length before the state advances.
    const standIns = hasState
      ? Object.fromEntries(owns.map(({ port: { info }, own }) => [info.name, copyArray(own, info.type)]))
      : undefined;
    const sent = { outputs: standIns, keep, signal };
    const received = await this.#call<object>('run', inputs, [], sent, hasState || keep !== undefined);
    const results = swapHandles(received, isSentHandle, ({ handle, shape, type }: SentHandle) => {
      const result = new Handle(this.#channel, handle, [...shape], type);
      owners.set(result, this);
      return result;
    }) as Record<string, Tensor>;
    for (const { port, own } of owns) {
      const result = results[port.info.name] as Tensor;
      result.data = Signature.fill(port, own, result.data, result.shape);
    }
    return results as never;
  }

  runSync(): never {
    throw new WeftError('invalid-state', 'runSync is not possible for a model in a worker: use run');
  }

  resetState(): void {
    this.#channel.checkOpen();
    this.#channel.tell({ resetState: true });
  }

  profile(inputs: Inputs, options: ProfileOptions = {}): Promise<Profile> {
    return this.#call('profile', inputs, [], options);
  }

  registerDebugCallback(callback: ((event: DebugEvent) => void) | null): void {
    checkDebugCallback(callback, this.#channel.facts.isDebugged);
    this.#channel.checkOpen();
    this.#debugCallback = callback;
  }

  recordTensors(inputs: Inputs, options: Abortable = {}): Promise<DebugEvent[]> {
    return this.#call('recordTensors', inputs, [], options);
  }

  findNonFinite(inputs: Inputs, options: Abortable = {}): Promise<Finding | undefined> {
    return this.#call('findNonFinite', inputs, [], options);
  }

  async findDifference(
    inputs: Inputs,
    expected: unknown,
    options: Tolerance & Abortable = {},
  ): Promise<Finding | undefined> {
    checkOptions(options, ['absolute', 'relative', 'signal']);
    const copies = this.#signature.copyInputs(inputs);
    const { absolute, relative, signal } = options;
    const tensors = isModel(expected) ? await expected.recordTensors(copies, { signal }) : copyExpected(expected);
    const settings = { absolute, relative, signal };
    return this.#call('findDifference', copies, [tensors], settings);
  }

  toJSON(): Graph {
    this.#channel.checkOpen();
    return JSON.parse(this.#channel.facts.graph) as Graph;
  }

  toDot(): string {
    this.#channel.checkOpen();
    return this.#channel.facts.dot;
  }

  dispose(): void {
    this.#channel.close(disposed());
  }

  [DISPOSE](): void {
    this.dispose();
  }

  async #call<T>(
    method: RunMethod,
    inputs: Inputs,
    more: unknown[],
    given: Abortable,
    waitsForWorker = false,
  ): Promise<T> {
    // The worker checks the names.
    checkOptions(given, Object.keys(Object(given) as object));
    const { signal, ...options } = given;
    this.#channel.checkOpen();
    const copies = swapHandles(
      this.#signature.copyInputs(inputs),
      (input) => input instanceof Handle,
      ({ id }: Handle) => ({ handle: id }),
    );
    const run = { method, args: [copies, ...more], options, wantsDebugEvents: this.#debugCallback !== null };
    // By holding this object, the handler also keeps the worker from being ended in the middle of the call.
    const onEvent = (event: DebugEvent) => this.#debugCallback?.(event);
    return this.#channel.call({ run }, { transfer: buffersIn(copies), signal, waitsForWorker, onEvent });
  }
}
