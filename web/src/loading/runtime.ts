import { throwIfAborted, unlessAborted } from '../base/abort.js';
import type { Address } from '../engine/bindings.js';
import type { KeptCallbacks } from '../base/callbacks.js';
import { DISPOSE } from '../base/dispose.js';
import { WeftError, checkCount } from '../base/errors.js';
import { Gpu } from '../engine/gpu.js';
import { Instance, type RuntimeOptions } from '../engine/instance.js';
import { FILE_OPTIONS } from '../engine/own-files.js';
import { reportsTensors } from '../model/debugging.js';
import { Model } from '../model/model.js';
import type { ModelTypes } from '../model/typing.js';
import { Network } from '../network/network.js';
import { type Taken, withArguments } from './arguments.js';
import { firstChoice, loadOnBackends, preferencesOf, startChoosing, wantsGpu } from './backends.js';
import { PARSE_OPTIONS, type ParseOptions, parseSource } from './parse.js';
import { Runner } from '../model/runner.js';
import type { Source } from '../sources/source.js';
import { type ThreadCount, Threads, oneThread } from '../engine/threads.js';

export interface LoadOptions extends ParseOptions {
  /**
   * Each layer goes to the first of these that supports it. ['CpuAcc', 'CpuRef'] by default.
   * 'auto' starts on the CPU, and moves to the GPU if that proves right and faster.
   */
  backends?: readonly string[] | 'auto';
  /** Reports every layer's outputs to the debug callback, or those of the layers and tensors with these names. */
  debug?: boolean | readonly string[];
  /** The most threads to use. By default, all that the runtime has. */
  threads?: number;
  /** Outputs that stay inside as the next run's inputs: the output's name for each input's. 'auto' finds the usual ones. */
  state?: 'auto' | Readonly<Record<string, string>>;
}

const RUNTIME_OPTIONS = ['gpu', 'relaxedSimd', ...FILE_OPTIONS];
const MODEL_OPTIONS = ['backends', 'debug', 'state', 'threads'];
export const LOAD_OPTIONS = [...MODEL_OPTIONS, ...RUNTIME_OPTIONS, ...PARSE_OPTIONS];

/** A smaller file is likely to hold a model that is too small for threads. */
const LEAST_BYTES_FOR_EARLY_START = 1 << 15;

function checkThreads({ threads = 1 }: RuntimeOptions): void {
  checkCount(threads, "the option 'threads'");
}

/** Lets the workers start while the model is read. */
function startEarly(threads: Threads, source: Source, options: LoadOptions): void {
  const size = (source as Partial<ArrayBuffer> | undefined)?.byteLength ?? Infinity;
  if (options.threads !== 1 && size >= LEAST_BYTES_FOR_EARLY_START) threads.start();
}

/** The threads that a model gets, once their workers are ready. */
async function threadsFor(
  instance: Instance,
  model: Address,
  asked: number | undefined,
  backends: readonly string[],
): Promise<ThreadCount> {
  const { threads } = instance;
  if (asked === 1) return { count: 1 };
  if (threads.plan.count > 1) {
    if (backends.find((id) => id !== 'GpuAcc') !== 'CpuAcc') return oneThread('only CpuAcc uses threads');
    if (instance.call((core) => core.isSmall(model)))
      return oneThread('the model is so small that one thread is faster');
    const [memory, board] = instance.call((core) => [core.wasmMemory, core.getTaskBoard()] as const);
    await threads.attach(memory, board, () => {
      instance.call((core) => {
        core.compileTaskLoop();
      });
    });
  }
  const { count, reason = `the runtime was created with ${count}` } = threads.plan;
  if (asked === undefined) return threads.plan;
  return asked <= count ? { count: asked } : { count, reason };
}

/** Has finished with the network by the time that it returns. */
async function createModel(
  instance: Instance,
  network: Address,
  options: Taken<LoadOptions>,
  { consume, ownsInstance, callbacks }: { consume: boolean; ownsInstance: boolean; callbacks: KeptCallbacks },
): Promise<Model> {
  const { backends, debug = false, signal } = options;
  const kept = new Set(callbacks);
  const choice = firstChoice(backends);
  const address = instance.call((core) =>
    core.createModel(network, consume, preferencesOf(backends), debug, options.state, choice),
  );
  let threads;
  try {
    await loadOnBackends(instance, address, backends, choice, options);
    threads = await unlessAborted(threadsFor(instance, address, options.threads, choice.backends), signal);
  } catch (error) {
    if (ownsInstance) instance.close();
    else if (instance.isOpen) instance.call((core) => core.unloadNetwork(address));
    throw error;
  }
  if (ownsInstance && threads.count === 1) instance.threads.stop('its one model has no use for them');
  const runner = new Runner(instance, address, choice, kept);
  if (choice.isChoosing) void startChoosing(instance, runner);
  return new Model(runner, {
    threads,
    isDebugged: reportsTensors(debug),
    ownsInstance,
  });
}

async function loadSource(
  starting: Promise<Instance>,
  source: Source,
  options: Taken<LoadOptions>,
  ownsInstance: boolean,
) {
  const callbacks: KeptCallbacks = new Set();
  const network = await parseSource(starting, source, options, callbacks);
  const instance = await starting;
  const model = createModel(instance, network, options, { consume: true, ownsInstance, callbacks });
  if (instance.isOpen) instance.call((core) => core.deleteNetwork(network));
  return model;
}

/** Builds networks and holds loaded ones, all in one wasm memory. */
export class Runtime {
  /** The backends that this host has, fastest first. */
  readonly backends: readonly string[];
  readonly #instance: Instance;
  readonly #models = new WeakSet<Model>();

  /** @internal */
  constructor(instance: Instance) {
    this.#instance = instance;
    this.backends = instance.backends;
  }

  /** @internal */
  static instanceOf(runtime: Runtime): Instance {
    return runtime.#instance;
  }

  createNetwork(): Network {
    return new Network(
      this.#instance,
      this.#instance.call((core) => core.createNetwork()),
    );
  }

  /** Reads a model file into a network. */
  parse(source: Source, options: ParseOptions = {}): Promise<Network> {
    return withArguments(source, options, PARSE_OPTIONS, async (taken) => {
      const callbacks: KeptCallbacks = new Set();
      const address = await parseSource(Promise.resolve(this.#instance), source, taken, callbacks);
      return new Network(this.#instance, address, callbacks);
    });
  }

  /** A network is left as it is, and later edits don't reach the model. */
  load<Types extends ModelTypes = ModelTypes>(source: Network | Source, options?: LoadOptions): Promise<Model<Types>>;
  load(source: Network | Source, options: LoadOptions = {}): Promise<Model> {
    const known = [...MODEL_OPTIONS, ...(source instanceof Network ? ['signal'] : PARSE_OPTIONS)];
    return withArguments(source, options, known, (taken) => this.#load(source, taken));
  }

  async #load(source: Network | Source, options: Taken<LoadOptions>): Promise<Model> {
    checkThreads(options);
    throwIfAborted(options.signal);
    const instance = this.#instance;
    let model;
    if (source instanceof Network) {
      const handle = Network.handleIn(instance, source, 'the network');
      const terms = { consume: false, ownsInstance: false, callbacks: handle.callbacks };
      model = await handle.lend((network) => createModel(instance, network, options, terms));
    } else {
      startEarly(instance.threads, source, options);
      if (wantsGpu(options.backends)) instance.gpu.startEarly();
      model = await loadSource(Promise.resolve(instance), source, options, false);
    }
    this.#models.add(model);
    return model;
  }

  /** The same as `model.dispose()`. The runtime reuses the memory. */
  unload(model: Model): void {
    if (!this.#models.has(model)) throw new WeftError('invalid-argument', 'this runtime did not load that model');
    model.dispose();
  }

  /** Frees all its networks and models now, and not once they are unreachable. */
  dispose(): void {
    this.#instance.close();
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

export function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  return withArguments(undefined, options, [...RUNTIME_OPTIONS, 'threads'], async (taken) => {
    checkThreads(taken);
    return new Runtime(await Instance.create(taken, new Threads(taken.threads), new Gpu(taken), taken.downloads));
  });
}

/** Loads a model into a runtime of its own, on this thread. */
export async function loadHere(source: Source, options: Taken<LoadOptions & RuntimeOptions>): Promise<Model> {
  checkThreads(options);
  const gpu = new Gpu(options);
  const threads = new Threads(options.threads);
  const starting = Instance.create(options, threads, gpu, options.downloads);
  if (options.wasm === undefined) startEarly(threads, source, options);
  if (wantsGpu(options.backends)) gpu.startEarly();
  // Its failure is reported by the load, unless that has failed already.
  starting.catch(() => undefined);
  try {
    return await loadSource(starting, source, options, true);
  } catch (error) {
    threads.stop('the load failed');
    throw error;
  }
}
