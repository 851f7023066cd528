// What a mask's shape and options ask for, whoever then paints it.
import type { DataType } from '../index.js';
import { type Color, check, checkColor, refuseOthers } from './checks.js';
import { type Layout, findAxes, stepsOf } from './layout.js';
import { type Placement, checkPlacement } from './placement.js';

export interface MaskOptions {
  /** Of a mask of strengths, which become its opacity. White by default. */
  color?: Color;
  /** The strengths that are transparent and opaque: [0, 1] by default, and the whole range for 8-bit types. */
  range?: readonly [number, number];
  /** Makes a pixel opaque if its strength is above this, and otherwise transparent. */
  threshold?: number;
  /** Which channel holds the strengths, if there are several. */
  channel?: number;
  /** One for each class. A pixel's class is its highest channel, or its value if there is only one channel. */
  colors?: readonly Color[];
  /** Needed only where the shape doesn't tell. */
  layout?: Layout;
  /** An input's. The result then has the size of that image, and lines up with it. */
  placement?: Placement;
}

/** As ImageData's memory holds it. */
const pack = ([red = 0, green = 0, blue = 0, alpha = 255]: Color) =>
  new Uint32Array(Uint8ClampedArray.of(red, green, blue, alpha).buffer)[0]!;

function paletteOf({ colors, color, range, threshold, channel }: MaskOptions): Uint32Array {
  const isAlone = [color, range, threshold, channel].every((option) => option === undefined);
  check(isAlone, "the option 'colors' goes with none of 'color', 'range', 'threshold' and 'channel'");
  check(Array.isArray(colors), "the option 'colors' must be an array");
  return Uint32Array.from(colors, (each: Color) => (checkColor('colors', each, [3, 4]), pack(each)));
}

function strengthsOf(options: MaskOptions, type: DataType, channels: number) {
  const whole = type === 'uint8' ? [0, 255] : type === 'int8' ? [-128, 127] : [0, 1];
  const { color = [255, 255, 255], range = whole, threshold, channel = channels === 1 ? 0 : -1 } = options;
  const [low = NaN, high = NaN] = range;
  checkColor('color', color, [3, 4]);
  check(Number.isFinite(1 / (high - low)), "the option 'range' must be two different numbers");
  check(threshold === undefined || Number.isFinite(threshold), "the option 'threshold' must be a number");
  const isChannel = Number.isInteger(channel) && channel >= 0 && channel < channels;
  check(isChannel, `the mask has ${channels} channels: choose one with 'channel', or give 'colors' for classes`);
  return { color: pack(color), opacity: color[3] ?? 255, low, high, threshold, channel };
}

export type Strengths = ReturnType<typeof strengthsOf>;

/** A mask may have any number of classes, so this goes by the other two axes: they are equal, or far longer. */
function looksLikeChannels(shape: readonly number[], axis: number): boolean {
  const [rows = 0, columns = 0] = shape.filter((_, i) => i !== axis).slice(-2);
  const size = shape[axis]!;
  return size === 1 || (rows === columns && rows > 1) || 4 * size <= Math.min(rows, columns);
}

export function planMask(given: readonly number[], type: DataType, options: MaskOptions) {
  const { color, range, threshold, channel, colors, layout, placement, ...others } = options;
  refuseOthers(others);
  if (placement !== undefined) checkPlacement(placement);
  const shape = given.length === 2 ? [1, ...given] : given;
  const axes = findAxes(shape, given.length === 2 ? 'nchw' : layout, (axis) => looksLikeChannels(shape, axis));
  const steps = stepsOf(shape, axes);
  check(!given.includes(0), 'the mask is empty');
  return colors
    ? { steps, palette: paletteOf(options) }
    : { steps, strengths: strengthsOf({ color, range, threshold, channel }, type, steps.channels) };
}
