import { interpolateViridis } from 'd3-scale-chromatic';
import type { Layout } from 'weftnn/image';
import { product, range } from '../../shared/numbers.js';
import { statisticsOf } from './statistics.js';
import type { TensorWindow } from './tensor-reader.js';

export interface FeatureMaps {
  /** Undefined for a matrix, which is one map. */
  layout: Layout | undefined;
  count: number;
  images: ImageData[];
}

const MAX_SIDE = 256;
const NOT_FINITE = [255, 0, 80, 255];
const PALETTE = range(256).map((level) => {
  const hex = interpolateViridis(level / 255);
  return [...[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)), 255];
});

/** A square among the last three axes is most likely the picture. */
function guessLayout([a, b, c]: number[], usual: Layout): Layout {
  if (a === b && b !== c && a !== 1) return 'nhwc';
  return a === 1 || (b === c && a !== b) ? 'nchw' : usual;
}

/** Each map spans the palette by itself, since channels differ widely in range. */
function drawMap(rows: number, columns: number, valueAt: (pixel: number) => number): ImageData {
  const image = new ImageData(Math.min(columns, MAX_SIDE), Math.min(rows, MAX_SIDE));
  const { width, height } = image;
  const values = range(width * height).map((i) => {
    const [row, column] = [
      Math.floor((Math.floor(i / width) * rows) / height),
      Math.floor(((i % width) * columns) / width),
    ];
    return valueAt(row * columns + column);
  });
  const { min = 0, max = 0 } = statisticsOf(values).finite ?? {};
  values.forEach((value, i) => {
    image.data.set(PALETTE[Math.round(((value - min) / (max - min || 1)) * 255)] ?? NOT_FINITE, 4 * i);
  });
  return image;
}

/** Undefined unless the tensor has two axes to draw. The axes before the last three count as more maps. */
export function drawFeatureMaps(
  values: ArrayLike<number | bigint>,
  shape: number[],
  window: TensorWindow,
): FeatureMaps | undefined {
  if (values.length === 0 || shape.filter((size) => size > 1).length < 2) return undefined;
  const sizes = [1, ...shape].slice(-3) as [number, number, number];
  const layout = shape.length > 2 ? (window.layout ?? guessLayout(sizes, window.usualLayout)) : undefined;
  const [rows, columns, interleaved] = layout === 'nhwc' ? sizes : [sizes[1], sizes[2], 1];
  const count = product(shape) / (rows * columns);
  const images = range(Math.min(window.mapCount, count - window.firstMap)).map((offset) => {
    const map = window.firstMap + offset;
    const channel = map % interleaved;
    const start = (map - channel) * rows * columns + channel;
    return drawMap(rows, columns, (pixel) => Number(values[start + pixel * interleaved]));
  });
  return { layout, count, images };
}
