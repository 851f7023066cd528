import type { Address, Bindings, DescriptorCodec } from './bindings.js';
import type { KeptCallbacks } from './callbacks.js';
import { WeftError } from './errors.js';
import type { Instance } from './instance.js';
import { Layer } from './layer.js';

/** Owns a C++ network, which lives while the Network or any of its layers is reachable. */
export class NetworkHandle {
  readonly #layers = new Map<Address, Layer>();
  readonly #free: () => void;
  #address: Address | undefined;
  #isInCall = false;

  constructor(
    readonly instance: Instance,
    address: Address,
    readonly codec: DescriptorCodec,
    readonly callbacks: KeptCallbacks,
  ) {
    this.#address = address;
    this.#free = instance.own(this, address, 'deleteNetwork');
  }

  get address(): Address {
    if (this.#address === undefined) throw new WeftError('invalid-state', 'the network has been disposed');
    return this.#address;
  }

  call<T>(action: (core: Bindings, network: Address) => T): T {
    return this.lend((address) => this.instance.call((core) => action(core, address)));
  }

  /** Nothing else can use the network until the action ends. */
  lend<T>(action: (network: Address) => T): T {
    const address = this.address;
    this.#refuseReentry();
    this.#isInCall = true;
    try {
      return action(address);
    } finally {
      this.#isInCall = false;
    }
  }

  layerAt(address: Address): Layer {
    const layer = this.#layers.get(address) ?? new Layer(this, address);
    this.#layers.set(address, layer);
    return layer;
  }

  holds(address: Address, layer: Layer): boolean {
    return this.#layers.get(address) === layer;
  }

  remove(layer: Layer): void {
    const address = Layer.addressIn(this, layer);
    this.call((core, network) => core.removeLayer(network, address));
    this.#layers.delete(address);
  }

  dispose(): void {
    this.#refuseReentry();
    this.#free();
    this.#address = undefined;
    this.#layers.clear();
  }

  /** The core may be halfway through the layers when it calls a shape function. */
  #refuseReentry(): void {
    if (this.#isInCall) {
      throw new WeftError('invalid-state', "a network can't be used from inside one of its custom operators");
    }
  }
}
