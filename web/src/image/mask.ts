import type { Tensor } from '../index.js';
import { type Context, copy, redraw, requireCanvas } from './canvas.js';
import { type Color, check, checkColor, refuseOthers } from './checks.js';
import { type Layout, type Steps, findAxes, stepsOf } from './layout.js';
import { type Box, type Placement, checkPlacement } from './placement.js';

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

type Values = ArrayLike<number | bigint>;

/** As ImageData's memory holds it. */
const pack = ([red = 0, green = 0, blue = 0, alpha = 255]: Color) =>
  new Uint32Array(Uint8ClampedArray.of(red, green, blue, alpha).buffer)[0]!;

function paintClasses(image: ImageData, data: Values, steps: Steps, colors: readonly Color[]): void {
  check(Array.isArray(colors), "the option 'colors' must be an array");
  const palette = Uint32Array.from(colors, (color: Color) => (checkColor('colors', color, [3, 4]), pack(color)));
  const pixels = new Uint32Array(image.data.buffer);
  const { channels, pixelStep, channelStep } = steps;
  for (let i = 0, at = 0; i < pixels.length; i++, at += pixelStep) {
    let highest = data[at]!;
    let best = channels === 1 ? Number(highest) : 0;
    for (let channel = 1; channel < channels; channel++) {
      const value = data[at + channel * channelStep]!;
      if (value > highest) {
        highest = value;
        best = channel;
      }
    }
    pixels[i] = palette[best] ?? 0;
  }
}

function paintStrengths(image: ImageData, data: Values, type: string, steps: Steps, options: MaskOptions): void {
  const whole = type === 'uint8' ? [0, 255] : type === 'int8' ? [-128, 127] : [0, 1];
  const { color = [255, 255, 255], range = whole, threshold, channel = steps.channels === 1 ? 0 : -1 } = options;
  const [low = NaN, high = NaN] = range;
  checkColor('color', color, [3, 4]);
  check(Number.isFinite(1 / (high - low)), "the option 'range' must be two different numbers");
  check(threshold === undefined || Number.isFinite(threshold), "the option 'threshold' must be a number");
  const isChannel = Number.isInteger(channel) && channel >= 0 && channel < steps.channels;
  check(isChannel, `the mask has ${steps.channels} channels: choose one with 'channel', or give 'colors' for classes`);
  const pixels = image.data;
  const opacity = color[3] ?? 255;
  new Uint32Array(pixels.buffer).fill(pack(color));
  for (let i = 3, at = channel * steps.channelStep; i < pixels.length; i += 4, at += steps.pixelStep) {
    const value = Number(data[at]);
    pixels[i] = opacity * (threshold === undefined ? Math.min((value - low) / (high - low), 1) : +(value > threshold));
  }
}

function valuesOf({ data, type }: Tensor): Values {
  if (type !== 'float16') return data;
  const { Float16Array } = globalThis as { Float16Array?: Float32ArrayConstructor };
  check(Float16Array, "this host has no Float16Array, to read the mask's values");
  return new Float16Array(data.buffer, data.byteOffset, data.length);
}

/** A mask may have any number of classes, so this goes by the other two axes: they are equal, or far longer. */
function looksLikeChannels(shape: readonly number[], axis: number): boolean {
  const [rows = 0, columns = 0] = shape.filter((_, i) => i !== axis).slice(-2);
  const size = shape[axis]!;
  return size === 1 || (rows === columns && rows > 1) || 4 * size <= Math.min(rows, columns);
}

/** At the mask's own size. It paints over `spare` if that has the size. */
function paint(mask: Tensor, options: MaskOptions, spare?: ImageData): ImageData {
  requireCanvas();
  const { color, range, threshold, channel, colors, layout, placement, ...others } = options;
  refuseOthers(others);
  if (placement !== undefined) checkPlacement(placement);
  const given = (mask as Tensor | undefined)?.shape;
  check(given?.reduce((a, b) => a * b, 1) === mask?.data?.length && given, 'the mask must be a tensor, with its shape');
  const shape = given.length === 2 ? [1, ...given] : given;
  const axes = findAxes(shape, given.length === 2 ? 'nchw' : layout, (axis) => looksLikeChannels(shape, axis));
  const steps = stepsOf(shape, axes);
  check(mask.data.length > 0, 'the mask is empty');

  const image =
    spare?.width === steps.width && spare.height === steps.height ? spare : new ImageData(steps.width, steps.height);
  if (colors) {
    const isAlone = [color, range, threshold, channel].every((option) => option === undefined);
    check(isAlone, "the option 'colors' goes with none of 'color', 'range', 'threshold' and 'channel'");
    paintClasses(image, valuesOf(mask), steps, colors);
  } else paintStrengths(image, valuesOf(mask), mask.type, steps, options);
  return image;
}

/** The part of a painted mask that shows the picture. A mask is often smaller than the input. */
function withoutBars(image: ImageData, { to, tensor }: Placement): Box {
  const [zoomX, zoomY] = [image.width / tensor.width, image.height / tensor.height];
  return { x: to.x * zoomX, y: to.y * zoomY, width: to.width * zoomX, height: to.height * zoomY };
}

/** A blend of two classes' colors would be neither's. */
const isSmooth = ({ colors }: MaskOptions) => !colors;

/** Paints a segmentation model's result into new pixels. */
export function maskToImageData(mask: Tensor, options: MaskOptions = {}): ImageData {
  const image = paint(mask, options);
  const { placement } = options;
  if (placement === undefined) return image;
  const context = redraw(
    'mask',
    image,
    withoutBars(image, placement),
    placement.from,
    placement.image,
    isSmooth(options),
  );
  return context.getImageData(0, 0, placement.image.width, placement.image.height);
}

let lastDrawn: ImageData | undefined;

/**
 * Draws a segmentation model's result as `drawImage` would, at the origin. Only the mask's own pixels are worked out
 * here: the canvas scales them.
 */
export function drawMask(context: Context, mask: Tensor, options: MaskOptions = {}): void {
  check(
    typeof (context as Partial<Context> | undefined)?.drawImage === 'function',
    "the context must be a canvas's 2D one",
  );
  const image = (lastDrawn = paint(mask, options, lastDrawn));
  const { placement } = options;
  const whole = { x: 0, y: 0, width: image.width, height: image.height };
  const wasSmooth = context.imageSmoothingEnabled;
  context.imageSmoothingEnabled = isSmooth(options);
  copy(context, image, placement ? withoutBars(image, placement) : whole, placement?.from ?? whole);
  context.imageSmoothingEnabled = wasSmooth;
}
