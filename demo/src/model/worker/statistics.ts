export interface Statistics {
  count: number;
  /** Of the finite values, if there are any. */
  finite?: { min: number; max: number; mean: number; histogram: number[] };
  nans: number;
  infinities: number;
  firstNaN?: number;
}

const BINS = 48;

export function statisticsOf(values: ArrayLike<number | bigint>): Statistics {
  const count = values.length;
  let [min, max, sum, nans, infinities] = [Infinity, -Infinity, 0, 0, 0];
  let firstNaN: number | undefined;
  for (let i = 0; i < count; i++) {
    const value = Number(values[i]);
    if (Number.isFinite(value)) {
      min = Math.min(min, value);
      max = Math.max(max, value);
      sum += value;
    } else if (Number.isNaN(value)) {
      nans++;
      firstNaN ??= i;
    } else infinities++;
  }
  if (min > max) return { count, nans, infinities, firstNaN };

  const histogram = new Array<number>(BINS).fill(0);
  for (let i = 0; i < count; i++) {
    const value = Number(values[i]);
    if (Number.isFinite(value)) histogram[Math.min(Math.floor(((value - min) / (max - min || 1)) * BINS), BINS - 1)]!++;
  }
  return {
    count,
    nans,
    infinities,
    firstNaN,
    finite: { min, max, mean: sum / (count - nans - infinities), histogram },
  };
}
