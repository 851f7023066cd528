import type { Results, Tensor } from 'weftnn';
import { storedValuesOf } from '../shared/elements.js';
import { pairUp } from './pairing.js';

/** Correct runtimes differ by less than this share of an output's norm, on a float model. */
const TOLERANCE = 1e-3;
/** A few roundings of a float near 1. An output that is all but zero, such as an empty mask, may be off by this much. */
const ROUNDING = 1e-6;

export interface Difference {
  output: string;
  /** Of any element. Infinite if the sizes differ, or which elements are finite. */
  largest: number;
  /** Of the output's norm. */
  share: number;
  isHarmless: boolean;
}

function differenceOf(output: string, ours: Tensor | undefined, theirs: Tensor | undefined): Difference {
  if (!ours || ours.data.length !== theirs?.data.length)
    return { output, largest: Infinity, share: Infinity, isHarmless: false };
  const [actual, expected] = [storedValuesOf(ours), storedValuesOf(theirs)];
  let [largest, error, norm] = [0, 0, 0];
  for (let i = 0; i < expected.length; i++) {
    const [a, b] = [Number(actual[i]), Number(expected[i])];
    const gap = Object.is(a, b) ? 0 : Number.isNaN(a - b) ? Infinity : Math.abs(a - b);
    largest = Math.max(largest, gap);
    error += gap ** 2;
    if (Number.isFinite(b)) norm += b ** 2;
  }
  const share = error && Math.sqrt(error / norm);
  return { output, largest, share, isHarmless: share <= TOLERANCE || largest <= ROUNDING };
}

const worstFirst = (a: Difference, b: Difference) =>
  Number(a.isHarmless) - Number(b.isHarmless) || (a.isHarmless ? b.largest - a.largest : b.share - a.share);

/** In the output where it is worst. */
export function differenceBetween(ours: Results, theirs: Results): Difference {
  const tensors = Object.entries(theirs).map(([name, tensor]) => ({ ...tensor, name }));
  const partners = pairUp(tensors, ours);
  const paired = tensors.map((tensor, i) => differenceOf(partners[i] ?? tensor.name, ours[partners[i]!], tensor));
  const unpaired = Object.keys(ours).filter((name) => !partners.includes(name));
  return [...paired, ...unpaired.map((name) => differenceOf(name, ours[name], undefined))].sort(worstFirst)[0]!;
}
