import { throwIfAborted } from './abort.js';
import type { Address } from './bindings.js';
import { WeftError, checkCount, checkOptions } from './errors.js';
import { Instance, type RuntimeOptions } from './instance.js';
import { Model } from './model.js';
import { Network } from './network.js';
import { PARSE_OPTIONS, type ParseOptions, parseSource } from './parse.js';
import { Runner } from './runner.js';
import type { Source } from './source.js';

export interface LoadOptions extends ParseOptions {
  /** Each layer goes to the first of these that supports it. ['CpuAcc', 'CpuRef'] by default. */
  backends?: readonly string[];
  /** Reports every layer's outputs to the debug callback, or those of the layers and tensors with these names. */
  debug?: boolean | readonly string[];
  /** The most threads to use. One is used at present. */
  threads?: number;
}

const RUNTIME_OPTIONS = ['relaxedSimd', 'wasm'];
const MODEL_OPTIONS = ['backends', 'debug', 'threads'];

function checkLoadOptions(options: LoadOptions, others: readonly string[]): void {
  checkOptions(options, [...MODEL_OPTIONS, ...others]);
  checkCount(options.threads ?? 1, "the option 'threads'");
}

function createModel(
  instance: Instance,
  network: Address,
  options: LoadOptions,
  flags: { consume: boolean; ownsInstance: boolean },
): Model {
  const { backends = ['CpuAcc', 'CpuRef'], debug = false } = options;
  const address = instance.call((core) => core.loadNetwork(network, flags.consume, backends, debug));
  return new Model(new Runner(instance, address), {
    backends: backends.filter((id) => instance.backends.includes(id)),
    isDebugged: Array.isArray(debug) ? debug.length > 0 : debug === true,
    ownsInstance: flags.ownsInstance,
  });
}

async function loadSource(starting: Promise<Instance>, source: Source, options: LoadOptions, ownsInstance: boolean) {
  const network = await parseSource(starting, source, options);
  const instance = await starting;
  try {
    return createModel(instance, network, options, { consume: true, ownsInstance });
  } finally {
    if (instance.isOpen) instance.call((core) => core.deleteNetwork(network));
  }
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

  createNetwork(): Network {
    return new Network(
      this.#instance,
      this.#instance.call((core) => core.createNetwork()),
    );
  }

  /** Reads a model file into a network. */
  async parse(source: Source, options: ParseOptions = {}): Promise<Network> {
    checkOptions(options, PARSE_OPTIONS);
    return new Network(this.#instance, await parseSource(Promise.resolve(this.#instance), source, options));
  }

  /** A network is left as it is, and later edits don't reach the model. */
  async load(source: Network | Source, options: LoadOptions = {}): Promise<Model> {
    checkLoadOptions(options, source instanceof Network ? ['signal'] : PARSE_OPTIONS);
    throwIfAborted(options.signal);
    const instance = this.#instance;
    const model =
      source instanceof Network
        ? Network.handleIn(instance, source, 'the network').lend((network) =>
            createModel(instance, network, options, { consume: false, ownsInstance: false }),
          )
        : await loadSource(Promise.resolve(instance), source, options, false);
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
}

export async function createRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  checkOptions(options, RUNTIME_OPTIONS);
  return new Runtime(await Instance.create(options));
}

/** Loads a TFLite, ONNX or `.weft` model into a runtime of its own. */
export async function load(source: Source, options: LoadOptions & RuntimeOptions = {}): Promise<Model> {
  checkLoadOptions(options, [...RUNTIME_OPTIONS, ...PARSE_OPTIONS]);
  if (source instanceof Network) throw new WeftError('invalid-argument', "a network is loaded by its runtime's load");
  const starting = Instance.create(options);
  // Its failure is reported by the load, unless that has failed already.
  starting.catch(() => undefined);
  return loadSource(starting, source, options, true);
}
