// Has the browser convert and scale pictures.
import { WeftError } from '../index.js';
import { type Color, check, isSize } from './checks.js';
import { type Picture, type Placement, type Region, type Size, isTurned } from './placement.js';
import { frameOf, isOrdinary, shrink } from './video.js';

export function requireCanvas(): void {
  if (typeof OffscreenCanvas === 'undefined') throw new WeftError('unsupported', 'this host has no OffscreenCanvas');
}

/** By members, since a worker lacks some of these classes and a frame has its own. */
export function sizeOf(picture: Picture): Size {
  const any = Object(picture) as Partial<HTMLImageElement & HTMLVideoElement & VideoFrame>;
  const width = any.naturalWidth ?? any.videoWidth ?? any.displayWidth ?? any.width;
  const height = any.naturalHeight ?? any.videoHeight ?? any.displayHeight ?? any.height;
  check(
    width !== undefined,
    'the picture must be an image, a video, a VideoFrame, a canvas, an ImageBitmap or an ImageData. ' +
      'createImageBitmap decodes a file',
  );
  // Drawing these would do nothing, and leave a blank tensor.
  const hasPixels = isSize(width) && isSize(height) && any.complete !== false && (any.readyState ?? 2) >= 2;
  check(hasPixels, 'the picture has no pixels: it is empty, closed or not loaded yet');
  return { width, height };
}

/** Kept between calls, since making a canvas costs more than drawing on it. The last used comes last. */
const contexts = new Map<string, OffscreenCanvasRenderingContext2D>();

/** Enough for a few models that take turns on each frame. */
const MOST_CONTEXTS = 10;
/** Of larger canvases, only one is kept for each use. */
const MOST_PIXELS = 1 << 20;

function contextFor(use: string, { width, height }: Size): OffscreenCanvasRenderingContext2D {
  const key = width * height > MOST_PIXELS ? use : `${use} ${width} ${height}`;
  let context = contexts.get(key);
  if (context?.canvas.width !== width || context.canvas.height !== height) {
    context = new OffscreenCanvas(width, height).getContext('2d', { willReadFrequently: true })!;
  }
  contexts.delete(key);
  contexts.set(key, context);
  for (const old of [...contexts.keys()].slice(0, -MOST_CONTEXTS)) contexts.delete(old);
  return context;
}

function drawable(picture: Picture): CanvasImageSource {
  if (!('data' in picture)) return picture;
  const context = contextFor('pixels', picture);
  context.putImageData(picture, 0, 0);
  return context.canvas;
}

export type Context = CanvasRenderingContext2D | OffscreenCanvasRenderingContext2D;

/** Takes a square of side 1 about the origin to the region. */
export function matrixOf({ x, y, width, height, rotation = 0, mirrored }: Region): DOMMatrix {
  const [cos, sin, across] = [Math.cos(rotation), Math.sin(rotation), mirrored ? -width : width];
  return new DOMMatrix([across * cos, across * sin, -height * sin, height * cos, x + width / 2, y + height / 2]);
}

export function copy(context: Context, picture: Picture, from: Region, to: Region): void {
  const source = drawable(picture);
  if (!isTurned(from) && !isTurned(to)) {
    context.drawImage(source, from.x, from.y, from.width, from.height, to.x, to.y, to.width, to.height);
    return;
  }
  const transform = ({ a, b, c, d, e, f }: DOMMatrix) => context.transform(a, b, c, d, e, f);
  const square = new Path2D();
  square.rect(-0.5, -0.5, 1, 1);
  context.save();
  try {
    transform(matrixOf(to));
    context.clip(square);
    transform(matrixOf(from).inverse());
    context.drawImage(source, 0, 0);
  } finally {
    context.restore();
  }
}

/** Scales a box of a picture on to a transparent canvas, by blending the nearest pixels or by taking the nearest. */
export function redraw(use: string, picture: Picture, from: Region, to: Region, size: Size, isSmooth = true) {
  const context = contextFor(use, size);
  context.clearRect(0, 0, size.width, size.height);
  context.imageSmoothingEnabled = isSmooth;
  copy(context, picture, from, to);
  return context;
}

/** Blending reads two pixels along each axis, so one step that shrinks by much more would skip the detail. */
export const MAX_STEP = 3;

/**
 * Brings a picture to within a step of a size, by way of multiples of that size. That is several times quicker than
 * a canvas's own better qualities, which some browsers lack.
 */
function approach(picture: Picture, from: Region, size: Size, depth = 0): [Picture, Region] {
  const twice = (side: keyof Size) => (from[side] > MAX_STEP * size[side] ? 2 * size[side] : size[side]);
  const box = { x: 0, y: 0, width: twice('width'), height: twice('height') };
  if (box.width === size.width && box.height === size.height) return [picture, from];
  return [redraw(`step ${depth}`, ...approach(picture, from, box, depth + 1), box, box).canvas, box];
}

export const unreadable = (cause: unknown) =>
  new WeftError('read-failed', `can't read the picture: ${(cause as Error).message}`, { cause });

/** The RGBA pixels of a tensor. It has taken what it needs of the picture by the time that it returns. */
export async function readPixels(picture: Picture, placement: Placement, background: Color, antialias: boolean) {
  const { from, to, tensor } = placement;
  let frame;
  try {
    frame = antialias ? frameOf(picture, placement) : undefined;
    const small = frame && isOrdinary(frame) ? await shrink(frame, placement) : undefined;
    if (small?.width === tensor.width && small.height === tensor.height) return small.data;
    const context = contextFor('input', tensor);
    context.fillStyle = `rgb(${background.join()})`;
    context.fillRect(0, 0, tensor.width, tensor.height);
    if (small) context.putImageData(small, to.x, to.y);
    else {
      const [near, box] = antialias ? approach(picture, from, to) : [picture, from];
      copy(context, near, box, to);
    }
    return context.getImageData(0, 0, tensor.width, tensor.height).data;
  } catch (cause) {
    // A picture from another origin leaves a canvas unreadable for good.
    contexts.clear();
    throw cause instanceof WeftError ? cause : unreadable(cause);
  } finally {
    frame?.close();
  }
}
