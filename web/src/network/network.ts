import { DISPOSE } from '../base/dispose.js';
import type { Address, DescriptorCodec, LayerRequest } from '../engine/bindings.js';
import { type KeptCallbacks, shareCallbacks } from '../base/callbacks.js';
import { adaptOperator } from '../engine/custom-operator.js';
import { WeftError, wrongKind } from '../base/errors.js';
import type { Descriptors, LayerType } from '../generated/descriptors.js';
import { LayerAdders } from '../generated/layers.js';
import type { Graph } from '../engine/graph.js';
import type { Instance } from '../engine/instance.js';
import { type AnyLayer, InputSlot, Layer, OutputSlot, type Producer } from './layer.js';
import { NetworkHandle } from './handle.js';
import type { OwnBytes, TensorInfoLike, TensorLike } from '../tensors/tensor.js';

// A network holds descriptors, and some descriptors hold a network. This closes the circle without an import.
declare module '../generated/descriptors.js' {
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type
  interface Subgraph extends Network {}
}

function createCodec(instance: Instance, callbacks: KeptCallbacks): DescriptorCodec {
  return {
    addressOfNetwork(value, what) {
      const subgraph = Network.handleIn(instance, value, what);
      shareCallbacks(subgraph.callbacks, callbacks);
      return subgraph.address;
    },
    adoptNetwork: (address) => new Network(instance, address, new Set(callbacks)),
    adaptOperator: (value, owner) => adaptOperator(value, owner, callbacks),
  };
}

/** A graph of layers, which can be built, walked, edited, saved and loaded. It needs no freeing. */
export class Network extends LayerAdders {
  readonly #handle: NetworkHandle<Layer>;

  /** @internal */
  constructor(instance: Instance, address: Address, callbacks: KeptCallbacks = new Set()) {
    super();
    this.#handle = new NetworkHandle<Layer>(instance, address, createCodec(instance, callbacks), callbacks, Layer);
  }

  /** @internal */
  static handleIn(instance: Instance, network: unknown, what: string): NetworkHandle<Layer> {
    if (!(network instanceof Network)) throw wrongKind(what, 'a network', network);
    if (network.#handle.instance !== instance) {
      throw new WeftError('invalid-argument', `${what} belongs to another runtime: serialize it, and parse it here`);
    }
    return network.#handle;
  }

  /** Adds a layer, and connects the producers to its inputs in order. A failure leaves the network as it was. */
  addLayer<T extends LayerType>(
    type: T,
    descriptor: Descriptors[T] = {},
    inputs?: Producer | readonly Producer[] | string,
    name?: string,
  ): Layer<T> {
    if (typeof inputs === 'string') return this.#add({ type, descriptor, inputs: [], name: inputs });
    const producers = Array.isArray(inputs) ? (inputs as Producer[]) : inputs === undefined ? [] : [inputs as Producer];
    return this.#add({
      type,
      descriptor,
      inputs: Array.from(producers, (each) => this.#resolve(each)),
      name: name ?? '',
    });
  }

  addInputLayer(bindingId: number, name?: string): Layer<'Input'>;
  addInputLayer(bindingId: number, info: TensorInfoLike, name?: string): Layer<'Input'>;
  addInputLayer(bindingId: number, info?: TensorInfoLike | string, name?: string): Layer<'Input'> {
    if (typeof info === 'string') return this.addLayer('Input', { bindingId }, info);
    return this.#add({ type: 'Input', descriptor: { bindingId }, inputs: [], name: name ?? '', info });
  }

  addOutputLayer(bindingId: number, name?: string): Layer<'Output'>;
  addOutputLayer(bindingId: number, input: Producer, name?: string): Layer<'Output'>;
  addOutputLayer(bindingId: number, input?: Producer | string, name?: string): Layer<'Output'> {
    return this.addLayer('Output', { bindingId }, typeof input === 'string' ? input : [input], name);
  }

  /** The elements are copied. */
  addConstantLayer(value: TensorLike, name?: string): Layer<'Constant'> {
    return this.addLayer('Constant', { value }, [], name);
  }

  /** What read the layer is left unconnected. */
  removeLayer(layer: Layer): void {
    if (!(layer instanceof Layer)) throw wrongKind('what is removed', 'a layer', layer);
    this.#handle.remove(Layer.addressIn(this.#handle, layer));
  }

  /** In the order in which they were added. */
  get layers(): AnyLayer[] {
    const addresses = this.#handle.call((core, network) => core.listLayers(network));
    return addresses.map((address) => this.#handle.layerAt(address) as AnyLayer);
  }

  /** Throws what loading would, if the layers don't fit together. */
  check(): void {
    this.#handle.call((core, network) => core.checkNetwork(network));
  }

  /** The bytes of a `.weft` file. */
  serialize(): OwnBytes {
    return this.#handle.call((core, network) => core.serialize(network));
  }

  toJSON(): Graph {
    return this.#handle.call((core, network) => core.networkToJson(network));
  }

  /** For Graphviz. */
  toDot(): string {
    return this.#handle.call((core, network) => core.networkToDot(network));
  }

  /** Frees the network now, and not once it is unreachable. Models that were loaded from it go on working. */
  dispose(): void {
    this.#handle.dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  #add<T extends LayerType>(request: LayerRequest): Layer<T> {
    const handle = this.#handle;
    return handle.layerAt(handle.call((core, network) => core.addLayer(network, request, handle.codec))) as Layer<T>;
  }

  #resolve(producer: Producer): LayerRequest['inputs'][number] {
    if (producer === null || producer === undefined) return null;
    if (producer instanceof InputSlot) throw new WeftError('invalid-argument', "an input slot can't be a producer");
    if (producer instanceof Layer) return { layer: Layer.addressIn(this.#handle, producer), index: 0 };
    if (!(producer instanceof OutputSlot)) return { constant: producer };
    return { layer: Layer.addressIn(this.#handle, producer.layer), index: producer.index };
  }
}
