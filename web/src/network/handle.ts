import type { Address, Bindings, DescriptorCodec } from '../engine/bindings.js';
import type { KeptCallbacks } from '../base/callbacks.js';
import { WeftError } from '../base/errors.js';
import type { Instance } from '../engine/instance.js';

/** Owns a C++ network, which lives while the Network or any of its layers is reachable. */
export class NetworkHandle<Layer> {
  readonly #layers = new Map<Address, Layer>();
  readonly #free: () => void;
  #address: Address | undefined;
  #isInCall = false;

  constructor(
    readonly instance: Instance,
    address: Address,
    readonly codec: DescriptorCodec,
    readonly callbacks: KeptCallbacks,
    private readonly LayerClass: new (network: NetworkHandle<Layer>, address: Address) => Layer,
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
    const layer = this.#layers.get(address) ?? new this.LayerClass(this, address);
    this.#layers.set(address, layer);
    return layer;
  }

  holds(address: Address, layer: Layer): boolean {
    return this.#layers.get(address) === layer;
  }

  remove(address: Address): void {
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
