// Where a picture lies in a tensor, and the way back.
import type { TensorData } from '../index.js';
import { check, checkChoice, isSize, refuseOthers } from './checks.js';

export type Picture = Exclude<CanvasImageSource, SVGImageElement> | ImageData;

export interface Point {
  x: number;
  y: number;
}

export interface Size {
  width: number;
  height: number;
}

export interface Box extends Point, Size {}

/** A box that may be turned about its centre. */
export interface Region extends Box {
  /** In radians, clockwise. The tensor's rows run in this direction. */
  rotation?: number;
  /** Swaps left and right in the tensor. */
  mirrored?: boolean;
}

export const isTurned = ({ rotation, mirrored }: Region): boolean => Boolean(rotation || mirrored);

export type Fit = 'stretch' | 'letterbox' | 'crop';

/** The box `from` of an image was drawn on the box `to` of a tensor. All are in pixels. */
export interface Placement {
  image: Size;
  from: Region;
  tensor: Size;
  to: Box;
}

export function place(image: Size, tensor: Size, fit: Fit, region: Region = { x: 0, y: 0, ...image }): Placement {
  checkChoice('fit', fit, ['stretch', 'letterbox', 'crop']);
  const { x, y, width, height, rotation = 0, mirrored = false, ...others } = Object(region) as Region;
  refuseOthers(others, 'region.');
  const isBox = [x, y, width, height].every(Number.isFinite) && width > 0 && height > 0;
  check(isBox, "the option 'region' must be { x, y, width, height }, with an area");
  check(Number.isFinite(rotation), "the option 'region.rotation' must be a number of radians");
  checkChoice('region.mirrored', mirrored, [true, false]);
  let from = { x, y, width, height };
  let to = { x: 0, y: 0, ...tensor };
  const scales = [tensor.width / width, tensor.height / height];
  if (fit === 'letterbox') {
    // Whole pixels, so that no row is a blend of the picture and the bars.
    const [w, h] = [width, height].map((size) => Math.max(Math.round(size * Math.min(...scales)), 1)) as [
      number,
      number,
    ];
    to = { x: (tensor.width - w) >> 1, y: (tensor.height - h) >> 1, width: w, height: h };
  } else if (fit === 'crop') {
    const [w, h] = [tensor.width / Math.max(...scales), tensor.height / Math.max(...scales)];
    from = { x: x + (width - w) / 2, y: y + (height - h) / 2, width: w, height: h };
  }
  return { image, from: isTurned(region) ? { ...from, rotation, mirrored } : from, tensor, to };
}

export function checkPlacement(placement: Placement | undefined): void {
  check(placement?.from && placement.to, "the placement must be the 'placement' of what imageToTensor returned");
}

export interface MapOptions {
  /** They are given in fractions of the tensor's width and height. */
  normalized?: boolean;
  /** How many numbers of a typed array belong to each point, which starts with x and y. 2 by default. */
  stride?: number;
}

type Shape = Point & Partial<Region>;

function mapShape<T extends Shape>(shape: T, { from, to, tensor }: Placement, normalized: boolean): T {
  const { x, y, width, height } = Object(shape) as Partial<Box>;
  check(typeof x === 'number' && typeof y === 'number', 'a point or a box must have an x and a y');
  const [unitX, unitY] = normalized ? [tensor.width, tensor.height] : [1, 1];
  const [scaleX, scaleY] = [from.width / to.width, from.height / to.height];
  const mapped = { ...shape, x: from.x + (x * unitX - to.x) * scaleX, y: from.y + (y * unitY - to.y) * scaleY };
  if (width !== undefined) mapped.width = width * unitX * scaleX;
  if (height !== undefined) mapped.height = height * unitY * scaleY;
  if (!isTurned(from)) return mapped;

  // Its centre goes round that of the region.
  const { rotation = 0, mirrored = false } = from;
  const sign = mirrored ? -1 : 1;
  const [originX, originY] = [
    from.x + (from.width - (mapped.width ?? 0)) / 2,
    from.y + (from.height - (mapped.height ?? 0)) / 2,
  ];
  const [across, down] = [sign * (mapped.x - originX), mapped.y - originY];
  mapped.x = originX + across * Math.cos(rotation) - down * Math.sin(rotation);
  mapped.y = originY + across * Math.sin(rotation) + down * Math.cos(rotation);
  if (width === undefined || height === undefined) return mapped;
  return {
    ...mapped,
    rotation: rotation + sign * (shape.rotation ?? 0),
    mirrored: mirrored !== Boolean(shape.mirrored),
  };
}

/**
 * Takes a point, a box or an array of them from a tensor's pixels to its image's. Other fields are kept.
 * A box in a turned region comes back turned, and can be a region itself.
 */
export function mapToImage<T extends Shape>(shape: T, placement: Placement, options?: MapOptions): T;
export function mapToImage<T extends Shape>(shapes: readonly T[], placement: Placement, options?: MapOptions): T[];
/** Takes a result's `data`, which holds one point after another. */
export function mapToImage(numbers: TensorData, placement: Placement, options?: MapOptions): Point[];
export function mapToImage(
  given: Shape | readonly Shape[] | TensorData,
  placement: Placement,
  options: MapOptions = {},
) {
  const { normalized = false, stride, ...others } = options;
  checkPlacement(placement);
  refuseOthers(others);
  checkChoice('normalized', normalized, [true, false]);
  const map = (shape: Shape) => mapShape(shape, placement, normalized);
  if (!ArrayBuffer.isView(given)) {
    check(stride === undefined, "the option 'stride' goes with a typed array");
    return Array.isArray(given) ? given.map(map) : map(given as Shape);
  }
  check(given[Symbol.toStringTag].startsWith('Float'), 'the points must be floats: dequantize a quantized result');
  const step = stride ?? 2;
  check(
    isSize(step) && step >= 2 && given.length % step === 0,
    `${given.length} numbers are not points of ${step} each`,
  );
  return Array.from({ length: given.length / step }, (_, i) =>
    map({ x: given[i * step] as number, y: given[i * step + 1] as number }),
  );
}
