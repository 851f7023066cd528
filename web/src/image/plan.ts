// All that follows from an input and the options, whoever then reads the pixels.
import type { Dimension, TensorInfoLike } from '../index.js';
import { isOpen } from '../tensors/tensor.js';
import { type Color, check, checkChoice, checkColor, isSize, refuseOthers } from './checks.js';
import { type Layout, findAxes, stepsOf } from './layout.js';
import { type PerChannel, levelsFor } from './levels.js';
import { type Fit, type Region, type Size, place } from './placement.js';

export interface PlanOptions {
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
}

/** A tensor, or a model's input, stands for its own info. */
const INFO_FIELDS = ['shape', 'type', 'hasRank', 'quantization', 'name', 'bindingId', 'data', 'placement'];

function chooseSize(name: string, declared: Dimension | undefined, given: number | undefined): number | undefined {
  check(given === undefined || isSize(given), `the option '${name}' must be a whole number from 1 up`);
  if (isOpen(declared)) return given;
  check(isSize(declared), `an image can't have a ${name} of ${declared}`);
  check((given ?? declared) === declared, `the option '${name}' is ${given}, but the input's is ${declared}`);
  return declared;
}

export function planTensor(image: Size, input: Readonly<TensorInfoLike>, options: PlanOptions) {
  const { width, height, fit = 'stretch', region, background = [0, 0, 0], layout, ...rest } = options;
  const { order = 'rgb', mean, scale, antialias = true, ...others } = rest;
  refuseOthers(others);
  checkChoice('order', order, ['rgb', 'bgr']);
  checkChoice('antialias', antialias, [true, false]);
  checkColor('background', background, [3]);
  const declared = (input as TensorInfoLike | undefined)?.shape;
  check(declared, "the input must be one of a model's inputs, or { shape }");
  const [other] = Object.keys(input).filter((name) => !INFO_FIELDS.includes(name));
  check(other === undefined, `the input has a shape and a type, but no '${other}': options come after it`);
  const { type = 'float32' } = input;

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
  const levels = levelsFor(input, channels, mean, scale);
  const length = size.width * size.height * channels;
  const steps = stepsOf(shape, axes);
  return { shape, type, length, steps, placement, levels, order, background: [...background], antialias };
}

export type Plan = ReturnType<typeof planTensor>;
