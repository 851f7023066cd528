// From RGBA pixels to a tensor's elements.
import type { TensorData } from '../index.js';
import type { Steps } from './layout.js';
import type { Plan } from './plan.js';

function fillGray(data: Float32Array, pixels: Uint8ClampedArray, levels: Float32Array): void {
  for (let i = 0, at = 0; i < data.length; i++, at += 4) {
    // BT.601's weights, in 16 bits.
    data[i] = levels[(19595 * pixels[at]! + 38470 * pixels[at + 1]! + 7471 * pixels[at + 2]! + 32768) >> 16]!;
  }
}

function fillColor(data: Float32Array, pixels: Uint8ClampedArray, levels: Float32Array, steps: Steps, first: number) {
  const { pixelStep, channelStep } = steps;
  const words = new Int32Array(pixels.buffer);
  const [firstShift, thirdShift] = [8 * first, 16 - 8 * first];
  for (let i = 0, at = 0; i < words.length; i++, at += pixelStep) {
    const word = words[i]!;
    data[at] = levels[(word >> firstShift) & 255]!;
    data[at + channelStep] = levels[256 | ((word >> 8) & 255)]!;
    data[at + 2 * channelStep] = levels[512 | ((word >> thirdShift) & 255)]!;
  }
}

export const arrayFor = ({ levels, length }: Plan): TensorData =>
  new (levels.constructor as Float32ArrayConstructor)(length);

/** `pixels` must have a buffer of its own. */
export function fill(data: TensorData, pixels: Uint8ClampedArray, { levels, steps, order }: Plan): void {
  if (steps.channels === 1) fillGray(data as Float32Array, pixels, levels as Float32Array);
  else fillColor(data as Float32Array, pixels, levels as Float32Array, steps, order === 'rgb' ? 0 : 2);
}
