export const product = (sizes: readonly number[]) => sizes.reduce((a, b) => a * b, 1);
export const median = (values: readonly number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;
export const range = (length: number) => Array.from({ length }, (_, i) => i);

/** The position of an element on each axis. */
export function coordinatesOf(index: number, shape: readonly number[]): number[] {
  return shape.map((size, axis) => Math.floor(index / product(shape.slice(axis + 1))) % size);
}
