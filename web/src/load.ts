import { WeftError, checkOptions, wrongKind } from './errors.js';
import type { RuntimeOptions } from './instance.js';
import type { Model } from './model.js';
import { Network } from './network.js';
import { loadInWorker } from './remote-load.js';
import { LOAD_OPTIONS, type LoadOptions, loadHere } from './runtime.js';
import type { Source } from './source.js';

export interface WorkerLoadOptions extends Omit<LoadOptions, 'customOperators'>, RuntimeOptions {
  /** Loads and runs the model in a worker. */
  worker: true;
  /** The URL of a module whose default export holds the operators by name, since functions can't be sent. */
  customOperators?: URL | string;
}

/** Loads a TFLite, ONNX, Arm NN or `.weft` model into a runtime of its own. */
export async function load(
  source: Source,
  options: (LoadOptions & RuntimeOptions & { worker?: boolean }) | WorkerLoadOptions = {},
): Promise<Model> {
  checkOptions(options, [...LOAD_OPTIONS, 'worker']);
  const { worker = false } = options;
  if (typeof worker !== 'boolean') throw wrongKind("the option 'worker'", 'true or false', worker);
  if (source instanceof Network) throw new WeftError('invalid-argument', "a network is loaded by its runtime's load");
  return worker ? loadInWorker(source, options as WorkerLoadOptions) : loadHere(source, options as LoadOptions);
}
