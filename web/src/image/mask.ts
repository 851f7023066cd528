import type { Tensor } from '../index.js';
import { type Context, copy, redraw, requireCanvas } from './canvas.js';
import { check } from './checks.js';
import type { Steps } from './layout.js';
import { type MaskOptions, type Strengths, planMask } from './mask-plan.js';
import type { Box, Placement, Size } from './placement.js';

type Values = ArrayLike<number | bigint>;

function paintClasses(image: ImageData, data: Values, steps: Steps, palette: Uint32Array): void {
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

function paintStrengths(image: ImageData, data: Values, steps: Steps, strengths: Strengths): void {
  const { color, opacity, low, high, threshold, channel } = strengths;
  const pixels = image.data;
  new Uint32Array(pixels.buffer).fill(color);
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

/** At the mask's own size. It paints over `spare` if that has the size. */
function paint(mask: Tensor, options: MaskOptions, spare?: ImageData): ImageData {
  requireCanvas();
  const given = (mask as Tensor | undefined)?.shape;
  check(given?.reduce((a, b) => a * b, 1) === mask?.data?.length && given, 'the mask must be a tensor, with its shape');
  const { steps, palette, strengths } = planMask(given, mask.type, options);
  const image =
    spare?.width === steps.width && spare.height === steps.height ? spare : new ImageData(steps.width, steps.height);
  if (palette) paintClasses(image, valuesOf(mask), steps, palette);
  else paintStrengths(image, valuesOf(mask), steps, strengths);
  return image;
}

/** The part of a painted mask that shows the picture. A mask is often smaller than the input. */
function withoutBars(image: Size, { to, tensor }: Placement): Box {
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

export function checkContext(context: Context | undefined): void {
  check(typeof context?.drawImage === 'function', "the context must be a canvas's 2D one");
}

export function drawPainted(context: Context, image: ImageData | OffscreenCanvas, options: MaskOptions): void {
  const { placement } = options;
  const whole = { x: 0, y: 0, width: image.width, height: image.height };
  const wasSmooth = context.imageSmoothingEnabled;
  context.imageSmoothingEnabled = isSmooth(options);
  copy(context, image, placement ? withoutBars(image, placement) : whole, placement?.from ?? whole);
  context.imageSmoothingEnabled = wasSmooth;
}

let lastDrawn: ImageData | undefined;

/**
 * Draws a segmentation model's result as `drawImage` would, at the origin. Only the mask's own pixels are worked out
 * here: the canvas scales them.
 */
export function drawMask(context: Context, mask: Tensor, options: MaskOptions = {}): void {
  checkContext(context);
  drawPainted(context, (lastDrawn = paint(mask, options, lastDrawn)), options);
}
