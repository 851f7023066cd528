import type { Address, Bindings, DescriptorCodec } from './bindings.js';
import { WeftError } from './errors.js';
import type { Instance } from './instance.js';
import { Layer } from './layer.js';

/** Owns a C++ network, which lives while the Network or any of its layers is reachable. */
export class NetworkHandle {
  readonly #layers = new Map<Address, Layer>();
  #address: Address | undefined;
  #isInCall = false;

  constructor(
    readonly instance: Instance,
    address: Address,
    readonly codec: DescriptorCodec,
  ) {
    this.#address = address;
    instance.own(this, address, 'deleteNetwork');
  }

  get address(): Address {
    if (this.#address === undefined) throw new WeftError('invalid-state', 'the network has been disposed');
    return this.#address;
  }

  call<T>(action: (core: Bindings, network: Address) => T): T {
    const address = this.address;
    this.#refuseReentry();
    this.#isInCall = true;
    try {
      return this.instance.call((core) => action(core, address));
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
    if (this.#address !== undefined) this.instance.release(this, this.#address, 'deleteNetwork');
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
