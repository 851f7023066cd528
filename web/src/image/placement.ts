// Where a picture lies in a tensor, and the way back.
import { check, checkChoice, refuseOthers } from './checks.js';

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

export type Fit = 'stretch' | 'letterbox' | 'crop';

/** The box `from` of an image was drawn on the box `to` of a tensor. All are in pixels. */
export interface Placement {
  image: Size;
  from: Box;
  tensor: Size;
  to: Box;
}

export function place(image: Size, tensor: Size, fit: Fit, region: Box = { x: 0, y: 0, ...image }): Placement {
  checkChoice('fit', fit, ['stretch', 'letterbox', 'crop']);
  const { x, y, width, height, ...others } = Object(region) as Box;
  refuseOthers(others, 'region.');
  const isBox = [x, y, width, height].every(Number.isFinite) && width > 0 && height > 0;
  check(isBox, "the option 'region' must be { x, y, width, height }, with an area");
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
  return { image, from, tensor, to };
}

export function checkPlacement(placement: Placement | undefined): void {
  check(placement?.from && placement.to, "the placement must be the 'placement' of what imageToTensor returned");
}

/**
 * Takes a point or a box from a tensor's pixels to its image's. With `normalized`, it is given in fractions of the
 * tensor's width and height. Other fields are kept.
 */
export function mapToImage<T extends Point & Partial<Size>>(
  shape: T,
  placement: Placement,
  { normalized = false, ...others }: { normalized?: boolean } = {},
): T {
  checkPlacement(placement);
  refuseOthers(others);
  const { x, y } = Object(shape) as Partial<Point>;
  check(typeof x === 'number' && typeof y === 'number', 'a point or a box must have an x and a y');
  const { from, to, tensor } = placement;
  const [unitX, unitY] = normalized ? [tensor.width, tensor.height] : [1, 1];
  const [scaleX, scaleY] = [from.width / to.width, from.height / to.height];
  const mapped = {
    ...shape,
    x: from.x + (x * unitX - to.x) * scaleX,
    y: from.y + (y * unitY - to.y) * scaleY,
  };
  if (shape.width !== undefined) mapped.width = shape.width * unitX * scaleX;
  if (shape.height !== undefined) mapped.height = shape.height * unitY * scaleY;
  return mapped;
}
