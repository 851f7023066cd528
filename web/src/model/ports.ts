// The loops here go by index, and make no closures, so that a streaming run leaves no garbage.
import { WeftError } from '../base/errors.js';
import type { Address } from '../engine/bindings.js';
import type { Instance } from '../engine/instance.js';
import { copyArray, copyElements } from '../tensors/copies.js';
import { Handle } from '../tensors/handle.js';
import { ARRAYS, type Tensor, type TensorData } from '../tensors/tensor.js';
import {
  type Ends,
  type Feed,
  type Inputs,
  type NamedPort,
  type OutputArrays,
  Signature,
  type Wishes,
  arrayFor,
  bufferFor,
  isBuffer,
  isData,
} from './signature.js';

// The words of a PortRecord in wasm/handles.h, and the values of its first.
const USE = 0;
const ADDRESS = 1;
const LENGTH = 2;
const RANK = 3;
const SHAPE = 4;
const AS_ELEMENTS = 0;
const AS_HANDLE = 1;
const AS_STATE = 2;

const NO_RESULT: Partial<Tensor> = {};

interface Port extends NamedPort {
  /** The index of its record's first word. */
  readonly record: number;
  /** Where its view is cached. */
  readonly index: number;
}

export type AnyResults = Record<string, Tensor | Handle>;

/** A loaded model's inputs and outputs, which are written and read in place in the heap. */
export class Ports {
  readonly signature: Signature;
  readonly #instance: Instance;
  readonly #inputs: Port[];
  readonly #outputs: Port[];
  readonly #model: Address;
  readonly #address: Address;
  readonly #maxRank: number;
  /** Every name is an own property of a copy, so that even an output called `__proto__` can be assigned. */
  readonly #blankResults: object;
  /** Of the records, and then of each port's elements. */
  readonly #views: TensorData[];

  constructor(instance: Instance, model: Address, ends: Ends, records: Address, maxRank: number) {
    let count = 0;
    const place = (port: NamedPort) => ({ ...port, record: count * (SHAPE + maxRank), index: ++count });
    this.signature = new Signature(ends, instance);
    this.#instance = instance;
    this.#inputs = this.signature.inputs.map(place);
    this.#outputs = this.signature.outputs.map(place);
    this.#views = instance.viewCacheOf(model);
    this.#model = model;
    this.#address = records;
    this.#maxRank = maxRank;
    const shown = this.#outputs.filter(({ isState }) => !isState);
    this.#blankResults = Object.fromEntries(shown.map(({ info }) => [info.name, undefined]));
  }

  checkInputs(inputs: Inputs, reused?: Feed[]): Feed[] {
    const feeds = this.signature.checkInputs(inputs, reused);
    for (let i = 0; i < feeds.length; i++) {
      if ((feeds[i]?.shape.length ?? 0) <= this.#maxRank) continue;
      throw new WeftError('limit-exceeded', `${this.#inputs[i]?.what} is over the limit of ${this.#maxRank} axes`);
    }
    return feeds;
  }

  /** Tells whether the run has state or handles, and so needs finishing. */
  writeRecords(feeds: readonly Feed[], { outputs, keep }: Wishes): boolean {
    const words = this.#records();
    let keepsTensors = keep !== undefined;
    for (let i = 0; i < feeds.length; i++) {
      const { record } = this.#inputs[i] as Port;
      const feed = feeds[i];
      if (!isData(feed)) {
        words[record + USE] = feed ? AS_HANDLE : AS_STATE;
        words[record + ADDRESS] = feed?.id ?? 0;
        keepsTensors = true;
        continue;
      }
      words[record + USE] = AS_ELEMENTS;
      this.#writeShape(record, feed.shape);
    }
    for (let i = 0; i < this.#outputs.length; i++) {
      const port = this.#outputs[i] as Port;
      // The core neither reads back nor hands out what goes to a GPUBuffer.
      const isHidden = (port.isState && !arrayFor(port, outputs)) || bufferFor(port, outputs) !== undefined;
      words[port.record + USE] = keep?.includes(port.info.name) ? AS_HANDLE : isHidden ? AS_STATE : AS_ELEMENTS;
      keepsTensors ||= port.isState || isHidden;
    }
    return keepsTensors;
  }

  writeElements(feeds: readonly Feed[]): void {
    for (let i = 0; i < feeds.length; i++) {
      const feed = feeds[i];
      if (isData(feed)) copyElements(this.#viewOf(this.#inputs[i] as Port), feed.data);
    }
  }

  /** Replaces each feed that is a GPUBuffer by a handle to a copy, which it also adds to `copies`. */
  copyFromBuffers(feeds: Feed[], copies: Handle[]): void {
    const instance = this.#instance;
    this.#inputs.forEach(({ record, what }, i) => {
      const feed = feeds[i];
      if (!isBuffer(feed)) return;
      this.#writeShape(record, feed.shape);
      let address = 0;
      const refusal = instance.borrow(feed.data, what, (id, bytes) => {
        address = instance.gpu.bindings.copyInput(this.#model, i, id, bytes) >>> 0;
      });
      copies.push((feeds[i] = Object.assign(new Handle(instance, address, [...feed.shape], feed.type), { refusal })));
    });
  }

  /** Each resolves to the error with which WebGPU refused a copy, if it did. */
  copyToBuffers(outputs: OutputArrays | undefined): Promise<WeftError | undefined>[] {
    const instance = this.#instance;
    return this.#outputs.flatMap((port, i) => {
      const buffer = bufferFor(port, outputs);
      const copy = (id: number, bytes: number) => instance.gpu.bindings.copyOutput(this.#model, i, id, bytes);
      return buffer ? instance.borrow(buffer, port.what, copy) : [];
    });
  }

  /** Throws before it takes any handle if an array has the wrong length. */
  readOutputs({ outputs, keep }: Wishes): AnyResults {
    const results: AnyResults = { ...this.#blankResults };
    for (let i = 0; i < this.#outputs.length; i++) {
      const port = this.#outputs[i] as Port;
      const use = this.#records()[port.record + USE];
      const buffer = bufferFor(port, outputs);
      if (use === AS_STATE && !buffer) continue;
      const { name, type } = port.info;
      if (port.isState) Object.defineProperty(results, name, { writable: true, enumerable: true, configurable: true });
      if (use === AS_HANDLE) continue;
      const own = arrayFor(port, outputs);
      const shape = this.#shapeOf(port);
      const data =
        buffer ?? (own ? Signature.fill(port, own, this.#viewOf(port), shape) : copyArray(this.#viewOf(port), type));
      results[name] = { data, shape, type } as Tensor;
    }
    if (keep) this.#takeHandles(results);
    return results;
  }

  /** Fills the arrays of earlier results, and returns true, if new results would be just like those. */
  refill(earlier: AnyResults, arrays: OutputArrays): boolean {
    const words = this.#records();
    for (let i = 0; i < this.#outputs.length; i++) {
      const port = this.#outputs[i] as Port;
      const { record, info } = port;
      const result = earlier[info.name] as Partial<Tensor> | undefined;
      if (words[record + USE] === AS_STATE && !result) continue;
      const { data, shape } = result ?? NO_RESULT;
      if (!data || data !== arrays[info.name] || result?.type !== info.type) return false;
      if (!shape || shape.length !== words[record + RANK]) return false;
      for (let axis = 0; axis < shape.length; axis++) if (shape[axis] !== words[record + SHAPE + axis]) return false;
      Signature.fill(port, data, this.#viewOf(port), shape);
    }
    return true;
  }

  #takeHandles(results: AnyResults): void {
    this.#instance.call((core) => {
      this.#outputs.forEach((port, i) => {
        const words = this.#records();
        if (words[port.record + USE] !== AS_HANDLE) return;
        const past = this.#inputs[(words[port.record + ADDRESS] as number) - 1];
        const shape = this.#shapeOf(port);
        const handle = new Handle(this.#instance, core._WeftTakeOutput(this.#model, i) >>> 0, shape, port.info.type);
        handle.pastName = past?.info.name;
        results[port.info.name] = handle;
      });
    });
  }

  #writeShape(record: number, shape: readonly number[]): void {
    const words = this.#records();
    words[record + RANK] = shape.length;
    for (let axis = 0; axis < shape.length; axis++) words[record + SHAPE + axis] = shape[axis] as number;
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
