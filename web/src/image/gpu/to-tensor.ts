// imageToTensor as one copy of the picture to a texture, and one shader.
import { COPY_DST, COPY_SRC, STORAGE, inWords } from '../../gpu/usage.js';
import type { GpuBuffer, GpuDevice, GpuTensor, TensorInfoLike } from '../../index.js';
import { MAX_STEP, matrixOf, sizeOf, unreadable } from '../canvas.js';
import type { Picture, Placement, Size } from '../placement.js';
import { type Plan, type PlanOptions, planTensor } from '../plan.js';
import { SAMPLING_SHADER } from './shaders.js';
import { Workbench, checkStorage, checkTextureSize, forDevice } from './workbench.js';

export interface GpuImageOptions extends PlanOptions {
  /** A buffer to fill in place of a new one, such as the last frame's `data`. */
  into?: GpuBuffer;
}

export interface GpuImageTensor extends GpuTensor {
  placement: Placement;
}

/** COPY_DST, TEXTURE_BINDING and RENDER_ATTACHMENT, as copying a picture needs. */
const TEXTURE_USAGE = 22;
/** A texture of more pixels is not kept for a smaller picture. */
const MOST_SPARE_PIXELS = 4e6;
/** Along each axis of a pixel. More could keep one thread busy for so long that the device is reset. */
const MOST_SAMPLES = 64;
const WORDS_PER_GROUP = 64;
const GROUPS_PER_ROW = 1024;

/** As many as the canvas's halving steps blend, so that both give the same pixels. */
function countSamples({ placement: { image, from, to }, antialias }: Plan, side: keyof Size): number {
  const isWorthMore = (count: number) => count < MOST_SAMPLES && count * to[side] < image.width + image.height;
  let count = 1;
  while (antialias && from[side] > MAX_STEP * count * to[side] && isWorthMore(count)) count *= 2;
  return count;
}

/** The shader's `Settings`, up to its levels. */
function settingsFor(plan: Plan): ArrayBuffer {
  const { placement, steps, levels, background } = plan;
  const { image, from, to } = placement;
  const { a, b, c, d, e, f } = matrixOf(from).multiply(matrixOf(to).inverse());
  const floats = [
    ...background,
    0,
    to.x,
    to.y,
    to.x + to.width,
    to.y + to.height,
    a,
    b,
    c,
    d,
    e,
    f,
    image.width,
    image.height,
  ];
  const integers = [
    ...[countSamples(plan, 'width'), countSamples(plan, 'height')],
    ...[steps.width, steps.channels, steps.pixelStep, steps.channelStep],
    ...[plan.length, levels.BYTES_PER_ELEMENT, Number(plan.order === 'bgr')],
  ];
  const words = new Uint32Array(floats.length + integers.length);
  new Float32Array(words.buffer).set(floats);
  words.set(integers, floats.length);
  return words.buffer;
}

class Sampler extends Workbench {
  readonly #pipeline = this.device.createComputePipeline({
    layout: 'auto',
    compute: { module: this.device.createShaderModule({ code: SAMPLING_SHADER }) },
  });
  readonly #blender = this.device.createSampler({ magFilter: 'linear', minFilter: 'linear' });
  #texture: GPUTexture | undefined;
  #view!: GPUTextureView;

  /** Returns whether it has bound anything new, which may have failed. */
  sample(picture: Picture, plan: Plan, buffer: GPUBuffer, bytes: number): boolean {
    this.#upload(picture, plan.placement.image);
    const table = this.setTable(settingsFor(plan), plan.levels);
    const { group, isNew } = this.bind(this.#pipeline, buffer, [table, this.#view, this.#blender]);
    const encoder = this.device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    pass.setPipeline(this.#pipeline);
    pass.setBindGroup(0, group);
    const groups = Math.ceil(bytes / 4 / WORDS_PER_GROUP);
    pass.dispatchWorkgroups(Math.min(groups, GROUPS_PER_ROW), Math.ceil(groups / GROUPS_PER_ROW));
    pass.end();
    this.device.queue.submit([encoder.finish()]);
    return isNew;
  }

  /** Pictures of several sizes share one texture, from its corner. */
  #upload(source: Picture, { width, height }: Size): void {
    let texture = this.#texture;
    const isHuge = texture && texture.width * texture.height > Math.max(MOST_SPARE_PIXELS, 4 * width * height);
    if (!texture || isHuge || texture.width < width || texture.height < height) {
      const size =
        texture && !isHuge ? [Math.max(texture.width, width), Math.max(texture.height, height)] : [width, height];
      texture?.destroy();
      this.#texture = texture = this.device.createTexture({ size, format: 'rgba8unorm', usage: TEXTURE_USAGE });
      this.#view = texture.createView();
    }
    try {
      this.device.queue.copyExternalImageToTexture({ source }, { texture, premultipliedAlpha: true }, [width, height]);
    } catch (cause) {
      throw unreadable(cause);
    }
  }
}

const samplers = new WeakMap<object, Sampler>();

/**
 * Makes what `imageToTensor` does, in a buffer on the GPU. Without `into`, the buffer is new and yours to destroy.
 * The picture may be changed or closed as soon as this returns.
 */
export async function imageToGpuTensor(
  gpu: GpuDevice,
  picture: Picture,
  input: Readonly<TensorInfoLike>,
  options: GpuImageOptions = {},
): Promise<GpuImageTensor> {
  const sampler = forDevice(samplers, gpu, (device) => new Sampler(device));
  const { into, ...rest } = options;
  const plan = planTensor(sizeOf(picture), input, rest);
  const { shape, type, placement } = plan;
  const size = inWords(plan.length * plan.levels.BYTES_PER_ELEMENT);
  checkTextureSize(gpu, 'the picture', placement.image.width, placement.image.height);
  if (into !== undefined) checkStorage(into, "the option 'into'", size);
  let data = into;
  try {
    await sampler.attempt(() => {
      data ??= gpu.createBuffer({ size, usage: STORAGE | COPY_SRC | COPY_DST });
      return sampler.sample(picture, plan, data, size);
    });
  } catch (error) {
    if (!into) data?.destroy();
    throw error;
  }
  return { data: data!, shape, type, placement };
}
