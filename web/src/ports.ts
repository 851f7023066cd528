import type { Address, ModelDescription } from './bindings.js';
import { WeftError, isRecord, wrongKind } from './errors.js';
import type { Instance } from './instance.js';
import type { Inputs, OutputArrays, PortInfo, Results } from './model.js';
import { ARRAYS, type Tensor, type TensorData, copyElements, formatInfo, toTensor, viewAs } from './tensor.js';

// The words of a PortRecord in wasm/handles.h.
const ADDRESS = 0;
const LENGTH = 1;
const RANK = 2;
const SHAPE = 3;

interface Port {
  readonly info: PortInfo;
  /** For messages. */
  readonly what: string;
  /** The index of its record's first word. */
  readonly record: number;
  /** Where its view is cached. */
  readonly index: number;
}

function checkNames(given: unknown, ports: readonly Port[], side: string): void {
  if (!isRecord(given)) {
    const example = `{ ${ports.map(({ info }) => `'${info.name}': ...`).join(', ')} }`;
    throw wrongKind(`the ${side}s`, `an object such as ${example}`, given, 'invalid-input');
  }
  let position = 0;
  for (const name in given) {
    if (ports[position++]?.info.name === name || ports.some(({ info }) => info.name === name)) continue;
    const names = ports.map(({ info }) => `'${info.name}'`).join(', ');
    throw new WeftError('invalid-input', `the model has no ${side} '${name}'${names && `, only ${names}`}`);
  }
}

/** A loaded model's inputs and outputs, which are written and read in place in the heap. */
export class Ports {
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
    const toPorts = (infos: PortInfo[], side: string) =>
      infos.map((info) => ({
        info: { ...info, shape: [...info.shape] },
        what: `the ${side} '${info.name}'`,
        record: count * (SHAPE + maxRank),
        index: ++count,
      }));
    this.#instance = instance;
    this.#inputs = toPorts(inputs, 'input');
    this.#outputs = toPorts(outputs, 'output');
    this.#views = instance.viewCacheOf(model);
    this.#address = records;
    this.#maxRank = maxRank;
    this.#blankResults = Object.fromEntries(outputs.map(({ name }) => [name, undefined]));
  }

  /** The tensors in the order of the inputs. */
  checkInputs(inputs: Inputs): Tensor[] {
    checkNames(inputs, this.#inputs, 'input');
    return this.#inputs.map(({ info, what }) => {
      const value = Object.hasOwn(inputs, info.name) ? inputs[info.name] : undefined;
      if (value === undefined) throw new WeftError('invalid-input', `${what}, ${formatInfo(info)}, is missing`);
      const tensor = toTensor(value, what, info);
      if (tensor.shape.length > this.#maxRank) {
        throw new WeftError('limit-exceeded', `${what} is over the limit of ${this.#maxRank} axes`);
      }
      return tensor;
    });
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

  checkOutputArrays(arrays: OutputArrays): void {
    checkNames(arrays, this.#outputs, 'output');
    for (const { info, what } of this.#outputs) {
      if (Object.hasOwn(arrays, info.name) && !viewAs(arrays[info.name], info.type)) {
        throw wrongKind(`the array for ${what}`, `a typed array of ${info.type}`, arrays[info.name], 'invalid-input');
      }
    }
  }

  readOutputs(arrays: OutputArrays | undefined): Results {
    const results: Results = { ...this.#blankResults };
    for (const port of this.#outputs) {
      const { name, type } = port.info;
      const view = this.#viewOf(port);
      const shape = this.#shapeOf(port);
      const own = arrays && Object.hasOwn(arrays, name) ? viewAs(arrays[name], type) : undefined;
      if (own && own.length !== view.length) {
        const problem = `of ${view.length} elements, but its array holds ${own.length}`;
        throw new WeftError('invalid-input', `${port.what} is ${formatInfo({ type, shape })}, ${problem}`);
      }
      if (own) copyElements(own, view);
      results[name] = { data: own ?? view.slice(), shape, type } as Tensor;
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
