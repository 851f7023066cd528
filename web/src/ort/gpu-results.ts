// Results in the location 'gpu-buffer'. Each is a handle, so a cache that is fed back grows where it lies. It becomes a
// GPUBuffer only when that is asked for, or when its session is released.
import { COPY_DST, COPY_SRC, MAP_READ, STORAGE, inWords } from '../gpu/usage.js';
import { type TensorData, type TensorHandle, WeftError } from '../index.js';
import { ARRAYS } from '../tensors/tensor.js';
import { volume } from './kept.js';
import { type GpuData, type Tensor, gpuTensor } from './tensor.js';

async function readBuffer(device: GPUDevice, buffer: GPUBuffer): Promise<ArrayBuffer> {
  const copy = device.createBuffer({ size: buffer.size, usage: COPY_DST | MAP_READ });
  try {
    const encoder = device.createCommandEncoder();
    // A refused copy, as from a buffer that its user has destroyed, would leave zeros.
    device.pushErrorScope('validation');
    encoder.copyBufferToBuffer(buffer, 0, copy, 0, buffer.size);
    device.queue.submit([encoder.finish()]);
    const [error] = await Promise.all([device.popErrorScope(), copy.mapAsync(MAP_READ)]);
    if (error) throw new Error(error.message);
    return copy.getMappedRange().slice(0);
  } catch (cause) {
    throw new WeftError('gpu-failed', `can't read the tensor: ${(cause as Error).message}`, { cause });
  } finally {
    copy.destroy();
  }
}

/** One session's. */
export class GpuResults {
  /** Those that are still handles. It doesn't keep them alive, since a program need not dispose of its results. */
  readonly #inside = new Set<WeakRef<GpuData>>();
  readonly #collected = new FinalizationRegistry<WeakRef<GpuData>>((entry) => this.#inside.delete(entry));

  /** Ends when all the copies so far have. */
  #copies: Promise<unknown> = Promise.resolve();

  add(handle: TensorHandle, device: GPUDevice): Tensor {
    const { type, shape } = handle;
    let buffer: GPUBuffer | undefined;
    let copying: Promise<void> | undefined;
    const dropHandle = () => {
      handle.dispose();
      this.#inside.delete(entry);
      this.#collected.unregister(entry);
    };
    const data: GpuData = {
      // Its user may write to the buffer, so the handle can't stand for it any longer.
      buffer: () => {
        if (buffer) return buffer;
        const size = inWords(volume(shape) * ARRAYS[type].BYTES_PER_ELEMENT);
        buffer = device.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
        copying = handle.copyTo(buffer);
        // Whatever then uses the buffer fails, and doesn't get zeros.
        const ended = copying.catch(() => buffer?.destroy());
        this.#copies = this.#copies.then(() => ended);
        dropHandle();
        return buffer;
      },
      async download(): Promise<TensorData> {
        if (!buffer) return (await handle.read()).data;
        const [, bytes] = await Promise.all([copying, readBuffer(device, buffer)]);
        return new ARRAYS[type](bytes, 0, volume(shape));
      },
      dispose() {
        dropHandle();
        buffer?.destroy();
      },
      handleIn: (session) => (session === this && !buffer ? handle : undefined),
    };
    const entry = new WeakRef(data);
    this.#inside.add(entry);
    this.#collected.register(data, entry, entry);
    return gpuTensor(type, [...shape], data);
  }

  /** Disposing of the model before this ends would fail the copies. */
  async moveOut(): Promise<void> {
    for (const entry of this.#inside) entry.deref()?.buffer();
    await this.#copies;
  }
}
