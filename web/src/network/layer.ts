import type { Address, Bindings, SlotAddress } from '../engine/bindings.js';
import { WeftError, wrongKind } from '../base/errors.js';
import type { Descriptors, LayerType } from '../generated/descriptors.js';
import type { NetworkHandle } from './handle.js';
import type { TensorInfo, TensorInfoLike, TensorLike } from '../tensors/tensor.js';

/** A layer stands for its first output, a tensor becomes a Constant layer, and null leaves the input unconnected. */
export type Producer = Layer | OutputSlot | TensorLike | null | undefined;

/** A layer of any type. Checking `type` narrows `descriptor`. */
export type AnyLayer = { [T in LayerType]: Layer<T> }[LayerType];

function checkIndex(index: number): void {
  if (index >>> 0 !== index) throw wrongKind("a slot's index", 'a whole number from 0 up', index);
}

export class Layer<T extends LayerType = LayerType> {
  readonly type: T;
  /** Unique in its runtime. Debug events carry it. */
  readonly guid: number;
  /** True if a reader added it, and the file has no operator or tensor that it stands for. */
  readonly isAuxiliary: boolean;
  readonly #network: NetworkHandle<Layer>;
  readonly #address: Address;
  readonly #inputs: InputSlot[] = [];
  readonly #outputs: OutputSlot[] = [];

  /** @internal */
  constructor(network: NetworkHandle<Layer>, address: Address) {
    const { type, guid, isAuxiliary } = network.call((core) => core.describeLayer(address));
    this.type = type as T;
    this.guid = guid;
    this.isAuxiliary = isAuxiliary;
    this.#network = network;
    this.#address = address;
  }

  /** @internal */
  static call<R>(layer: Layer, action: (core: Bindings, layer: Address, network: Address) => R): R {
    return layer.#network.call((core, network) => action(core, Layer.addressIn(layer.#network, layer), network));
  }

  /** @internal */
  static networkOf(layer: Layer): NetworkHandle<Layer> {
    return layer.#network;
  }

  /** @internal */
  static addressIn(network: NetworkHandle<Layer>, layer: Layer): Address {
    if (layer.#network !== network) {
      throw new WeftError('invalid-argument', `layer '${layer.name}' (${layer.type}) is in another network`);
    }
    if (!network.holds(layer.#address, layer)) {
      throw new WeftError('invalid-state', `layer #${layer.guid} (${layer.type}) has been removed`);
    }
    return layer.#address;
  }

  get name(): string {
    return this.#describe().name;
  }

  set name(name: string) {
    Layer.call(this, (core, layer) => core.setLayerName(layer, name));
  }

  /** A copy, with every field. */
  get descriptor(): Required<Omit<Descriptors[T], 'implementation'>> {
    return Layer.call(this, (core, layer) => core.getDescriptor(layer, this.#network.codec)) as never;
  }

  /** Changes these fields, and keeps the others. */
  updateDescriptor(fields: Descriptors[T]): void {
    Layer.call(this, (core, layer, network) => core.updateDescriptor(network, layer, fields, this.#network.codec));
  }

  get inputSlots(): InputSlot[] {
    return Array.from({ length: this.#describe().inputCount }, (_, index) => this.inputSlot(index));
  }

  get outputSlots(): OutputSlot[] {
    return Array.from({ length: this.#describe().outputCount }, (_, index) => this.outputSlot(index));
  }

  /** A layer that takes any number of inputs grows to have the slot. */
  inputSlot(index = 0): InputSlot {
    checkIndex(index);
    Layer.call(this, (core, layer, network) => core.checkInputSlot(network, layer, index));
    return (this.#inputs[index] ??= new InputSlot(this as unknown as AnyLayer, index));
  }

  outputSlot(index = 0): OutputSlot {
    checkIndex(index);
    Layer.call(this, (core, layer) => core.checkOutputSlot(layer, index));
    return (this.#outputs[index] ??= new OutputSlot(this as unknown as AnyLayer, index));
  }

  #describe() {
    return Layer.call(this, (core, layer) => core.describeLayer(layer));
  }
}

abstract class Slot {
  /** @internal */
  constructor(
    readonly layer: AnyLayer,
    readonly index: number,
  ) {}
}

export class InputSlot extends Slot {
  /** What it reads, if it is connected. */
  get connection(): OutputSlot | undefined {
    const source = Layer.call(this.layer, (core, layer) => core.getSource(layer, this.index));
    return source && layerAt(this, source).outputSlot(source.index);
  }

  disconnect(): void {
    Layer.call(this.layer, (core, layer, network) => core.disconnect(network, layer, this.index));
  }
}

export class OutputSlot extends Slot {
  /** What a model file calls this tensor, if anything. */
  get name(): string {
    return Layer.call(this.layer, (core, layer) => core.getSlotName(layer, this.index));
  }

  set name(name: string) {
    Layer.call(this.layer, (core, layer) => core.setSlotName(layer, this.index, name));
  }

  /** Inferred from the layers before it, which must be complete. */
  get tensorInfo(): TensorInfo {
    return Layer.call(this.layer, (core, layer, network) => core.getTensorInfo(network, layer, this.index));
  }

  /** Needed on an Input layer. Anywhere else it is checked against the inferred one. */
  setTensorInfo(info: TensorInfoLike): void {
    Layer.call(this.layer, (core, layer, network) => core.setTensorInfo(network, layer, this.index, info));
  }

  get connections(): InputSlot[] {
    const readers = Layer.call(this.layer, (core, layer) => core.getReaders(layer, this.index));
    return readers.map((reader) => layerAt(this, reader).inputSlot(reader.index));
  }

  connect(input: InputSlot): void {
    if (!(input instanceof InputSlot)) throw wrongKind('what an output slot connects to', 'an input slot', input);
    const to = addressBeside(this, input);
    Layer.call(this.layer, (core, layer, network) => core.connect(network, layer, this.index, to, input.index));
  }

  /** Makes all that reads this slot read the other one. */
  moveConnectionsTo(other: OutputSlot): void {
    if (!(other instanceof OutputSlot)) throw wrongKind('where connections move to', 'an output slot', other);
    const to = addressBeside(this, other);
    Layer.call(this.layer, (core, layer, network) => core.moveConnections(network, layer, this.index, to, other.index));
  }
}

function layerAt(neighbour: Slot, { layer }: SlotAddress): Layer {
  return Layer.networkOf(neighbour.layer).layerAt(layer);
}

function addressBeside(neighbour: Slot, slot: Slot): Address {
  return Layer.addressIn(Layer.networkOf(neighbour.layer), slot.layer);
}
