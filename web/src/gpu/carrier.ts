// Carries GpuAcc's calls to WebGPU, and decides nothing. core/backends/gpu/host.h says what each must do.
import { WeftError, messageOf } from '../base/errors.js';
import { nodeModule } from '../base/node.js';
import type { GpuBuffer, GpuDevice } from '../tensors/gpu-types.js';
import { TIMESTAMPS, VENDORS } from './device.js';

type Id = number;
type Command = [kind: number, a: number, b: number, c: number, d: number, e: number];

const COMMAND_WORDS = 6;
const DISPATCH = 0;
const COPY = 1;
const MOST_TIMESTAMPS = 4096;
const QUERY_SET = 0;
const BORROWED = 2 ** 32 - 1;
const MAP_READ = 1;
const SCOPES = ['internal', 'out-of-memory', 'validation'] as const;

/** Apart, so that a device that lives on holds no carrier. */
function reportLoss(device: GPUDevice, carrier: WeakRef<Carrier>): void {
  void device.lost.then(({ message }) => carrier.deref()?.fail(`the device was lost: ${message}`));
}

export class Carrier {
  /** Empty until anything fails. */
  failure = '';
  readonly #memory: WebAssembly.Memory;
  readonly #objects = new Map<Id, object>();
  /** What each pipeline or staging buffer waits for; and then the pipeline, or the mapped bytes. */
  readonly #results = new Map<Id, object>();
  #borrowed: GPUBuffer | undefined;
  #hasScopes = false;
  /** Settles when WebGPU has told of every call before the last `closeScopes` whether it failed. */
  #verdicts: Promise<unknown> | undefined;
  #event: Promise<void> | undefined;
  #wake: (() => void) | undefined;

  constructor(
    readonly device: GpuDevice,
    memory: WebAssembly.Memory,
  ) {
    this.#memory = memory;
    reportLoss(device, new WeakRef(this));
  }

  /** Resolves when something has become ready, has been given up or has failed. */
  nextEvent(): Promise<void> {
    return (this.#event ??= new Promise((resolve) => (this.#wake = resolve)));
  }

  /** Frees all that it holds. Only the first failure counts. */
  fail(error: unknown): void {
    this.failure ||= messageOf(error) || 'WebGPU gave no reason';
    for (const id of this.#objects.keys()) this.release(id);
    this.#announce();
  }

  /** Must follow any calls before other code runs, since the device and its stack of scopes may be the app's. */
  closeScopes(): void {
    if (!this.#hasScopes) return;
    this.#hasScopes = false;
    this.#verdicts = Promise.all([this.#verdicts, ...SCOPES.map(() => this.device.popErrorScope())]).then(
      ([, ...errors]) => {
        // The calls on a buffer that could not be made are invalid too.
        const error = errors[1] ?? errors[2] ?? errors[0];
        if (error) this.fail(error.message);
      },
      (error: unknown) => this.fail(error),
    );
  }

  /**
   * Lets `copy` use one of the app's buffers by an id. That it is refused is no failure of the device, but is told in
   * the error that this resolves to.
   */
  borrow(buffer: GpuBuffer, what: string, copy: (id: Id) => void): Promise<WeftError | undefined> {
    let refusal;
    this.#watched().pushErrorScope('validation');
    this.#borrowed = buffer;
    try {
      copy(BORROWED);
    } finally {
      this.#borrowed = undefined;
      refusal = this.device.popErrorScope().catch(() => null);
      this.closeScopes();
    }
    return Promise.all([refusal, this.#verdicts]).then(([error]) => {
      if (this.failure) return new WeftError('gpu-failed', this.failure);
      return error
        ? new WeftError('invalid-input', `WebGPU refused the buffer for ${what}: ${error.message}`)
        : undefined;
    });
  }

  getMostBytes(): number {
    const { limits } = this.device;
    return Math.min(limits.maxBufferSize, limits.maxStorageBufferBindingSize);
  }

  hasTimestamps(): boolean {
    return this.device.features.has(TIMESTAMPS);
  }

  getVendor(): number {
    return VENDORS.indexOf((this.device as Partial<GPUDevice>).adapterInfo?.vendor ?? '') + 1;
  }

  createBuffer(id: Id, size: number, usage: number): void {
    this.#objects.set(id, this.#watched().createBuffer({ size, usage }));
  }

  createPipeline(id: Id, wgsl: number, length: number): void {
    const module = this.#watched().createShaderModule({
      code: new TextDecoder().decode(this.#bytes(wgsl, length).slice()),
    });
    const pipeline = this.device.createComputePipelineAsync({ layout: 'auto', compute: { module } });
    // The compiler's own message is the better reason for a failure.
    const told = pipeline.catch(() => this.#verdicts).then(() => pipeline);
    this.#await(id, told);
  }

  createBindGroup(id: Id, pipeline: Id, buffers: number, count: number): void {
    const layout = (this.#results.get(pipeline) as GPUComputePipeline).getBindGroupLayout(0);
    const entries = Array.from(this.#words(buffers, count), (buffer, binding) => ({
      binding,
      resource: { buffer: this.#buffer(buffer) },
    }));
    this.#objects.set(id, this.#watched().createBindGroup({ layout, entries }));
  }

  release(id: Id): void {
    (this.#objects.get(id) as Partial<GPUBuffer> | undefined)?.destroy?.();
    this.#objects.delete(id);
    this.#results.delete(id);
  }

  write(id: Id, offset: number, from: number, length: number): void {
    const bytes = this.#bytes(from, length);
    // Dawn's binding for Node refuses shared memory.
    const needsCopy = !(bytes.buffer instanceof ArrayBuffer) && nodeModule('node:os');
    this.#watched().queue.writeBuffer(this.#buffer(id), offset, needsCopy ? bytes.slice() : bytes);
  }

  submit(commands: number, count: number): void {
    const words = this.#words(commands, count * COMMAND_WORDS);
    const encoder = this.#watched().createCommandEncoder();
    let pass: GPUComputePassEncoder | undefined;
    let timer = 0;
    for (let at = 0; at < words.length; at += COMMAND_WORDS) {
      const [kind, a, b, c, d, e] = words.subarray(at) as unknown as Command;
      if (kind !== DISPATCH || e !== timer) {
        pass?.end();
        pass = undefined;
      }
      if (kind === DISPATCH) {
        timer = e;
        pass ??= encoder.beginComputePass(
          e
            ? {
                timestampWrites: {
                  querySet: this.#querySet(),
                  beginningOfPassWriteIndex: 2 * e - 2,
                  endOfPassWriteIndex: 2 * e - 1,
                },
              }
            : {},
        );
        pass.setPipeline(this.#results.get(a) as GPUComputePipeline);
        pass.setBindGroup(0, this.#objects.get(b) as GPUBindGroup);
        pass.dispatchWorkgroups(c, d);
      } else if (kind === COPY) {
        encoder.copyBufferToBuffer(this.#buffer(a), b, this.#buffer(c), d, e);
      } else {
        encoder.resolveQuerySet(this.#querySet(), 0, b, this.#buffer(a), 0);
      }
    }
    pass?.end();
    this.device.queue.submit([encoder.finish()]);
  }

  map(id: Id, length: number): void {
    const buffer = this.#buffer(id);
    this.#watched();
    const mapped = buffer.mapAsync(MAP_READ, 0, length);
    this.closeScopes();
    // An earlier failure is the better reason for this one.
    const settled = Promise.allSettled([mapped, this.#verdicts]).then(() => mapped);
    this.#await(id, settled, () => new Uint8Array(buffer.getMappedRange(0, length)));
  }

  read(id: Id, offset: number, to: number, length: number): void {
    this.#bytes(to, length).set((this.#results.get(id) as Uint8Array).subarray(offset, offset + length));
  }

  unmap(id: Id): void {
    this.#results.delete(id);
    this.#buffer(id).unmap();
  }

  isReady(id: Id): boolean {
    return this.#results.has(id) && !(this.#results.get(id) instanceof Promise);
  }

  getFailure(to: number, capacity: number): number {
    if (!this.failure) return 0;
    const text = new TextEncoder().encode(this.failure).subarray(0, capacity);
    this.#bytes(to, capacity).set(text);
    return text.length;
  }

  /** The device, for a call whose errors must be caught. */
  #watched(): GPUDevice {
    if (!this.#hasScopes) for (const scope of SCOPES) this.device.pushErrorScope(scope);
    this.#hasScopes = true;
    return this.device;
  }

  /** Work that was given up meanwhile is rejected, which is no failure. */
  #await(id: Id, work: Promise<unknown>, resultOf = (value: unknown) => value as object): void {
    const isWanted = () => this.#results.get(id) === result;
    const result: Promise<void> = work
      .then((value) => {
        if (isWanted()) this.#results.set(id, resultOf(value));
      })
      .catch((error: unknown) => {
        if (isWanted()) this.fail(error);
      })
      .then(() => this.#announce());
    this.#results.set(id, result);
  }

  #announce(): void {
    this.#wake?.();
    this.#event = undefined;
  }

  #querySet(): GPUQuerySet {
    if (!this.#objects.has(QUERY_SET))
      this.#objects.set(QUERY_SET, this.device.createQuerySet({ type: 'timestamp', count: MOST_TIMESTAMPS }));
    return this.#objects.get(QUERY_SET) as GPUQuerySet;
  }

  #buffer(id: Id): GPUBuffer {
    return (id === BORROWED ? this.#borrowed : this.#objects.get(id)) as GPUBuffer;
  }

  #bytes(address: number, length: number): Uint8Array<ArrayBuffer> {
    return new Uint8Array(this.#memory.buffer, address, length);
  }

  #words(address: number, length: number): Uint32Array {
    return new Uint32Array(this.#memory.buffer, address, length);
  }
}

/** What wasm/gpu/web_host.cpp imports: the methods above, each after the index of its carrier. */
export function importsFor(carriers: readonly Carrier[]): WebAssembly.ModuleImports {
  const get =
    (_: unknown, name: 'getFailure') =>
    (index: number, ...args: [number, number]) => {
      const carrier = carriers[index] as Carrier;
      try {
        // WebAssembly's integers arrive signed.
        if (!carrier.failure || name === 'getFailure')
          return carrier[name](...(args.map((n) => n >>> 0) as typeof args));
      } catch (error) {
        carrier.fail(error);
      }
      return 0;
    };
  return new Proxy<WebAssembly.ModuleImports>({}, { get });
}
