import type { Dimension, Tensor, TensorData, TensorInfoLike } from '../index.js';
import { isOpen } from '../tensors/tensor.js';
import { readPixels, requireCanvas, sizeOf } from './canvas.js';
import { type Color, check, checkChoice, checkColor, isSize, refuseOthers } from './checks.js';
import { type Layout, type Steps, findAxes, stepsOf } from './layout.js';
import { type PerChannel, levelsFor } from './levels.js';
import { type Fit, type Picture, type Placement, type Region, place } from './placement.js';

export interface ImageOptions {
  /** For an input that leaves its size open. The picture's own by default, or what keeps its proportions. */
  width?: number;
  height?: number;
  /** 'stretch' by default. */
  fit?: Fit;
  /** The part of the picture to take. It may reach past the edges. */
  region?: Region;
  /** Red, green and blue for the bars, and behind transparent pixels. Black by default. */
  background?: Color;
  /** Needed only where the shape doesn't tell. */
  layout?: Layout;
  /** 'rgb' by default. */
  order?: 'rgb' | 'bgr';
  /** A pixel from 0 to 255 becomes (pixel - mean) * scale. Lists are in the tensor's order of channels. */
  mean?: PerChannel;
  scale?: PerChannel;
  /** False blends only the four nearest pixels, however much the picture shrinks. */
  antialias?: boolean;
  /** An array to fill in place of a new one, such as the last frame's `data`. */
  into?: TensorData;
}

export type ImageTensor = Tensor & { placement: Placement };

/** A tensor, or a model's input, stands for its own info. */
const INFO_FIELDS = ['shape', 'type', 'hasRank', 'quantization', 'name', 'bindingId', 'data', 'placement'];

function chooseSize(name: string, declared: Dimension | undefined, given: number | undefined): number | undefined {
  check(given === undefined || isSize(given), `the option '${name}' must be a whole number from 1 up`);
  if (isOpen(declared)) return given;
  check(isSize(declared), `an image can't have a ${name} of ${declared}`);
  check((given ?? declared) === declared, `the option '${name}' is ${given}, but the input's is ${declared}`);
  return declared;
}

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
  const { width, height, fit = 'stretch', region, background = [0, 0, 0], layout, ...rest } = options;
  const { order = 'rgb', mean, scale, antialias = true, into, ...others } = rest;
  refuseOthers(others);
  checkChoice('order', order, ['rgb', 'bgr']);
  checkChoice('antialias', antialias, [true, false]);
  checkColor('background', background, [3]);
  const declared = (input as TensorInfoLike | undefined)?.shape;
  check(declared, "the input must be one of a model's inputs, or { shape }");
  const [other] = Object.keys(input).filter((name) => !INFO_FIELDS.includes(name));
  check(other === undefined, `the input has a shape and a type, but no '${other}': options come after it`);
  const { type = 'float32' } = input;

  const image = sizeOf(picture);
  const axes = findAxes(declared, layout, (axis) => declared[axis] === 1 || declared[axis] === 3);
  const channels = isOpen(declared[axes.channels]) ? 3 : declared[axes.channels];
  check(channels === 1 || channels === 3, `an image has 1 or 3 channels, but the input has ${channels}`);
  const natural = region ?? image;
  const columns = chooseSize('width', declared[axes.columns], width);
  const rows = chooseSize('height', declared[axes.rows], height);
  const zoom = columns ? columns / natural.width : rows ? rows / natural.height : 1;
  const scaled = (size: number) => Math.max(Math.round(size * zoom), 1);
  const size = { width: columns ?? scaled(natural.width), height: rows ?? scaled(natural.height) };
  const placement = place(image, size, fit, region);

  const shape = declared.map(() => 1);
  [shape[axes.rows], shape[axes.columns], shape[axes.channels]] = [size.height, size.width, channels];
  const levels = levelsFor(input, channels, mean, scale) as Float32Array;
  const [Elements, length] = [levels.constructor as Float32ArrayConstructor, size.width * size.height * channels];
  const data = (into as Float32Array | undefined) ?? new Elements(length);
  const fits = data[Symbol.toStringTag] === Elements.name && data.length === length;
  check(fits, `the option 'into' must be a ${Elements.name} of ${length} elements`);
  const pixels = await readPixels(picture, placement, [...background], antialias);
  if (channels === 1) fillGray(data, pixels, levels);
  else fillColor(data, pixels, levels, stepsOf(shape, axes), order === 'rgb' ? 0 : 2);
  return { data: data as TensorData, shape, type, placement } as ImageTensor;
}
