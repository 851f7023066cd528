import type { Tensor, TensorData, TensorInfoLike } from '../index.js';
import { readPixels, requireCanvas, sizeOf } from './canvas.js';
import { check } from './checks.js';
import { arrayFor, fill } from './fill.js';
import type { Picture, Placement } from './placement.js';
import { type PlanOptions, planTensor } from './plan.js';

export interface ImageOptions extends PlanOptions {
  /** An array to fill in place of a new one, such as the last frame's `data`. */
  into?: TensorData;
}

export type ImageTensor = Tensor & { placement: Placement };

/**
 * Makes a tensor for an input such as `model.inputs[0]`, whose shape, type and quantization it follows.
 * The picture may be changed or closed as soon as this returns.
 */
export async function imageToTensor(
  picture: Picture,
  input: Readonly<TensorInfoLike>,
  options: ImageOptions = {},
): Promise<ImageTensor> {
  requireCanvas();
  const { into, ...rest } = options;
  const plan = planTensor(sizeOf(picture), input, rest);
  const { shape, type, length, placement } = plan;
  const data = into ?? arrayFor(plan);
  const kind = plan.levels[Symbol.toStringTag];
  check(
    data[Symbol.toStringTag] === kind && data.length === length,
    `the option 'into' must be a ${kind} of ${length} elements`,
  );
  fill(data, await readPixels(picture, placement, plan.background, plan.antialias), plan);
  return { data, shape, type, placement } as ImageTensor;
}
