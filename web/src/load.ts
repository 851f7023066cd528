import { WeftError, wrongKind } from './base/errors.js';
import type { RuntimeOptions } from './engine/instance.js';
import type { Model } from './model/model.js';
import type { ModelTypes } from './model/typing.js';
import { Network } from './network/network.js';
import { type WorkerLoadOptions, loadInWorker } from './remote/load.js';
import { type Taken, withArguments } from './loading/arguments.js';
import { LOAD_OPTIONS, type LoadOptions, loadHere } from './loading/runtime.js';
import type { Source } from './sources/source.js';

type Options = (LoadOptions & RuntimeOptions & { worker?: boolean }) | WorkerLoadOptions;

/** Loads a TFLite, ONNX, Arm NN or `.weft` model into a runtime of its own. `Types` are taken on trust. */
export function load<Types extends ModelTypes = ModelTypes>(source: Source, options?: Options): Promise<Model<Types>>;
export function load(source: Source, options: Options = {}): Promise<Model> {
  return withArguments(source, options, [...LOAD_OPTIONS, 'worker'], (taken) => {
    const { worker = false } = taken;
    if (typeof worker !== 'boolean') throw wrongKind("the option 'worker'", 'true or false', worker);
    if (source instanceof Network) throw new WeftError('invalid-argument', "a network is loaded by its runtime's load");
    return worker
      ? loadInWorker(source, taken as Taken<WorkerLoadOptions>)
      : loadHere(source, taken as Taken<LoadOptions>);
  });
}
