import { isRecord, wrongKind } from '../base/errors.js';
import { Carrier, importsFor } from '../gpu/carrier.js';
import { hostGpu, sharedDevice } from '../gpu/device.js';
import type { GpuDevice } from '../tensors/gpu-types.js';
import type { Source } from '../sources/source.js';
import type { Address, Bindings } from './bindings.js';
import { sideFile } from './side-file.js';
import { linkSideModule } from './side-module.js';

export interface GpuOptions {
  /** The `GPUDevice` for GpuAcc. By default, all runtimes share one from `navigator.gpu`. */
  gpu?: GpuDevice;
  /** The package's `gpu.wasm`, for hosts where it can't be found beside the module. */
  gpuWasm?: Source;
}

/** Where a model runs. gpu.wasm keeps it up to date. */
export interface Choice {
  backends: readonly string[];
  backendsReason: string | undefined;
  isChoosing: boolean;
}

/** What wasm/gpu/gpu_bindings.cpp exports. */
interface GpuBindings {
  connect(carrier: number): void;
  /** Tells whether there are more steps. */
  loadMore(model: Address): number;
  startChoosing(model: Address): void;
  /** Takes the GPU's trial further, and returns a Progress. */
  advanceTrial(model: Address): number;
  /** Returns a kept tensor, of the shape in the input's record. */
  copyInput(model: Address, index: number, buffer: number, bytes: number): Address;
  copyOutput(model: Address, index: number, buffer: number, bytes: number): void;
  copyTensor(tensor: Address, buffer: number, bytes: number): void;
  startRead(tensor: Address): Address;
  /** Returns a kept tensor on the host, which lasts until `endRead`, or 0 while it is waiting. */
  advanceRead(read: Address): Address;
  endRead(read: Address): void;
}

const CLOSED = 'the runtime has been disposed';

/** A runtime's use of the GPU. It costs nothing until a model asks for that. */
export class Gpu {
  /** These two are there once it is connected. */
  bindings!: GpuBindings;
  carrier: Carrier | undefined;
  readonly givenDevice: GpuDevice | undefined;
  readonly #carriers: Carrier[] = [];
  readonly #readFile: ReturnType<typeof sideFile>;
  #isClosed = false;
  #linking: Promise<unknown> | undefined;

  constructor({ gpu, gpuWasm }: GpuOptions) {
    if (gpu !== undefined && !(isRecord(gpu) && 'lost' in gpu)) throw wrongKind("the option 'gpu'", 'a GPUDevice', gpu);
    this.givenDevice = gpu;
    this.#readFile = sideFile('gpu', gpuWasm);
  }

  /** Lets the device and the file arrive while the model is read. */
  startEarly(): void {
    this.#gather().catch(() => undefined);
  }

  /** Throws why there is no GPU. */
  async connect(core: Bindings): Promise<void> {
    const [device, file] = await this.#gather();
    const bindings = await (this.#linking ??= linkSideModule(core, 'gpu.wasm', file, importsFor(this.#carriers)));
    if (this.#isClosed) {
      this.close();
      throw new Error(CLOSED);
    }
    this.bindings = bindings as GpuBindings;
    // A device that is lost already has said so by then.
    const { failure } = await Promise.resolve(this.renew(core, device));
    if (failure) throw new Error(failure);
  }

  /** A carrier that has failed is done for, though its device may not be. */
  renew(core: Bindings, device: GpuDevice = (this.carrier as Carrier).device): Carrier {
    if (this.carrier?.failure !== '') {
      this.carrier = new Carrier(device, core.wasmMemory);
      this.bindings.connect(this.#carriers.push(this.carrier) - 1);
    }
    return this.carrier;
  }

  /** For a call that has said that it is waiting. */
  nextEvent(): Promise<void> {
    return (this.carrier as Carrier).nextEvent();
  }

  close(): void {
    this.carrier?.fail(CLOSED);
    this.#isClosed = true;
    // All of these keep the runtime's memory alive.
    this.bindings = this.carrier = this.#linking = undefined as never;
    this.#carriers.length = 0;
  }

  async #gather() {
    const gpu = hostGpu();
    const device = this.givenDevice ?? (gpu && sharedDevice(gpu));
    if (!device) throw new Error('this host has no navigator.gpu');
    return Promise.all([device, this.#readFile()]);
  }
}
