// What is kept for a device from one frame to the next, and how its errors reach the caller.
import { STORAGE, COPY_DST } from '../../gpu/usage.js';
import { WeftError } from '../../index.js';
import { check } from '../checks.js';

/** Beyond a shader's settings, there is room at first for 768 levels of 8 bytes. */
const LEAST_TABLE_BYTES = 1 << 13;

/** A device, with a buffer for the settings of whichever shader runs next. */
export class Workbench {
  readonly device: GPUDevice;
  #table: GPUBuffer | undefined;
  #lossMessage: string | undefined;
  /** For each of the user's buffers, its last bind group and what else that binds. */
  #groups = new WeakMap<GPUBuffer, { group: GPUBindGroup; parts: unknown[] }>();

  constructor(device: GPUDevice) {
    this.device = device;
    void device.lost.then(({ message }) => (this.#lossMessage = message));
  }

  /** The queue keeps its order, so this doesn't disturb what has been submitted. */
  setTable(settings: ArrayBuffer, entries: ArrayBufferView): GPUBuffer {
    const size = settings.byteLength + entries.byteLength;
    if (!this.#table || this.#table.size < size) {
      this.#table?.destroy();
      this.#table = this.device.createBuffer({ size: Math.max(size, LEAST_TABLE_BYTES), usage: STORAGE | COPY_DST });
    }
    this.device.queue.writeBuffer(this.#table, 0, settings);
    this.device.queue.writeBuffer(
      this.#table,
      settings.byteLength,
      entries.buffer,
      entries.byteOffset,
      entries.byteLength,
    );
    return this.#table;
  }

  /** Binds the user's buffer, and then the others. */
  bind(pipeline: GPUPipelineBase, buffer: GPUBuffer, others: GPUBindingResource[]) {
    const parts = [pipeline, ...others];
    const last = this.#groups.get(buffer);
    if (last?.parts.every((part, i) => part === parts[i])) return { group: last.group, isNew: false };
    const entries = [buffer, ...others].map((resource, binding) => ({
      binding,
      resource: 'mapState' in resource ? { buffer: resource } : resource,
    }));
    const group = this.device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries });
    this.#groups.set(buffer, { group, parts });
    return { group, isNew: true };
  }

  /**
   * Does all the work at once. Hearing of WebGPU's errors takes a trip to another process, so this waits for them
   * only if the work returns true.
   */
  async attempt(work: () => boolean): Promise<void> {
    const { device } = this;
    const fail = (why: string) => new WeftError('gpu-failed', `the GPU has failed: ${why}`);
    if (this.#lossMessage !== undefined) throw fail(`its device is lost. ${this.#lossMessage}`);
    device.pushErrorScope('out-of-memory');
    device.pushErrorScope('validation');
    let errors;
    try {
      if (!work()) return;
    } finally {
      errors = Promise.all([device.popErrorScope(), device.popErrorScope()]).catch((lost: Error) => [null, lost]);
    }
    const [invalid, full] = await errors;
    // What has failed must be bound, and so be reported, again.
    if (invalid ?? full) this.#groups = new WeakMap();
    if (full) throw fail(full.message);
    check(!invalid, `WebGPU has refused the buffer or the picture: ${invalid?.message}`);
  }
}

/** Gives what `create` has made for a device, making it at the first call. */
export function forDevice<Kept>(kept: WeakMap<object, Kept>, gpu: unknown, create: (device: GPUDevice) => Kept): Kept {
  check('queue' in Object(gpu), "the first argument must be a GPUDevice, such as a model's 'gpu'");
  const device = gpu as GPUDevice;
  if (!kept.has(device)) kept.set(device, create(device));
  return kept.get(device)!;
}

export function checkStorage(buffer: Partial<GPUBuffer> | undefined, what: string, bytes: number): void {
  const fits = (buffer?.usage ?? 0) & STORAGE && buffer!.size! >= bytes && buffer!.size! % 4 === 0;
  check(fits, `${what} must be a GPUBuffer with the usage STORAGE, of ${bytes} bytes or a larger multiple of 4`);
}

export function checkTextureSize({ limits }: GPUDevice, what: string, width: number, height: number): void {
  if (Math.max(width, height) <= limits.maxTextureDimension2D) return;
  const limit = `the GPU's limit of ${limits.maxTextureDimension2D} a side`;
  throw new WeftError('limit-exceeded', `${what} is ${width} x ${height}, which is over ${limit}`);
}
