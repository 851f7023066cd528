import type { Address, ModelDescription } from '../engine/bindings.js';
import { WeftError } from '../base/errors.js';
import type { Instance } from '../engine/instance.js';
import { type Inputs, type NamedPort, type OutputArrays, type Results, Signature } from './signature.js';
import { copyArray, copyElements } from '../tensors/copies.js';
import { ARRAYS, type Tensor, type TensorData } from '../tensors/tensor.js';

// The words of a PortRecord in wasm/handles.h.
const ADDRESS = 0;
const LENGTH = 1;
const RANK = 2;
const SHAPE = 3;

interface Port extends NamedPort {
  /** The index of its record's first word. */
  readonly record: number;
  /** Where its view is cached. */
  readonly index: number;
}

/** A loaded model's inputs and outputs, which are written and read in place in the heap. */
export class Ports {
  readonly signature: Signature;
  readonly #instance: Instance;
  readonly #inputs: Port[];
  readonly #outputs: Port[];
  readonly #address: Address;
  readonly #maxRank: number;
  /** Every name is an own property of a copy, so that even an output called `__proto__` can be assigned. */
  readonly #blankResults: object;
  /** Of the records, and then of each port's elements. */
  readonly #views: TensorData[];

  constructor(instance: Instance, model: Address, { inputs, outputs, records, maxRank }: ModelDescription) {
    let count = 0;
    const place = (port: NamedPort) => ({ ...port, record: count * (SHAPE + maxRank), index: ++count });
    this.signature = new Signature({ inputs, outputs });
    this.#instance = instance;
    this.#inputs = this.signature.inputs.map(place);
    this.#outputs = this.signature.outputs.map(place);
    this.#views = instance.viewCacheOf(model);
    this.#address = records;
    this.#maxRank = maxRank;
    this.#blankResults = Object.fromEntries(outputs.map(({ name }) => [name, undefined]));
  }

  /** The tensors in the order of the inputs. */
  checkInputs(inputs: Inputs): Tensor[] {
    const tensors = this.signature.checkInputs(inputs);
    const port = this.#inputs.find((_, i) => (tensors[i] as Tensor).shape.length > this.#maxRank);
    if (port) throw new WeftError('limit-exceeded', `${port.what} is over the limit of ${this.#maxRank} axes`);
    return tensors;
  }

  writeShapes(tensors: readonly Tensor[]): void {
    const words = this.#records();
    this.#inputs.forEach(({ record }, i) => {
      const { shape } = tensors[i] as Tensor;
      words[record + RANK] = shape.length;
      for (let axis = 0; axis < shape.length; axis++) words[record + SHAPE + axis] = shape[axis] as number;
    });
  }

  writeElements(tensors: readonly Tensor[]): void {
    this.#inputs.forEach((port, i) => {
      copyElements(this.#viewOf(port), (tensors[i] as Tensor).data);
    });
  }

  readOutputs(arrays: OutputArrays | undefined): Results {
    const results: Results = { ...this.#blankResults };
    for (const port of this.#outputs) {
      const { name, type } = port.info;
      const result = { data: this.#viewOf(port), shape: this.#shapeOf(port), type } as Tensor;
      result.data = Signature.fillOwnArray(port, result, arrays) ?? copyArray(result.data, type);
      results[name] = result;
    }
    return results;
  }

  // When the memory grows, its old views become empty.
  #records(): Uint32Array {
    const cached = this.#views[0] as Uint32Array | undefined;
    if (cached?.length) return cached;
    const length = (this.#inputs.length + this.#outputs.length) * (SHAPE + this.#maxRank);
    return (this.#views[0] = new Uint32Array(this.#instance.heap, this.#address, length));
  }

  #viewOf({ info, record, index }: Port): TensorData {
    const words = this.#records();
    const address = words[record + ADDRESS];
    const length = words[record + LENGTH];
    const cached = this.#views[index];
    if (cached && length !== 0 && cached.length === length && cached.byteOffset === address) return cached;
    return (this.#views[index] = new ARRAYS[info.type](this.#instance.heap, address, length));
  }

  #shapeOf({ record }: Port): number[] {
    const words = this.#records();
    const shape: number[] = [];
    for (let axis = 0; axis < (words[record + RANK] as number); axis++)
      shape.push(words[record + SHAPE + axis] as number);
    return shape;
  }
}
