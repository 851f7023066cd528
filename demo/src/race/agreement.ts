import type { Results, Tensor } from 'weftnn';
import { storedValuesOf } from '../shared/elements.js';
import { pairUp } from './pairing.js';

/** An output that is all but zero is measured against this instead. */
const LEAST_NORM = 1e-3;

function differenceOf(ours: Tensor | undefined, theirs: Tensor): number {
  if (ours?.data.length !== theirs.data.length) return Infinity;
  const [actual, expected] = [storedValuesOf(ours), storedValuesOf(theirs)];
  let [error, norm] = [0, 0];
  for (let i = 0; i < expected.length; i++) {
    const [a, b] = [Number(actual[i]), Number(expected[i])];
    if (!Object.is(a, b)) error += (a - b) ** 2;
    if (Number.isFinite(b)) norm += b ** 2;
  }
  return Number.isNaN(error) ? Infinity : Math.sqrt(error) / Math.max(Math.sqrt(norm), LEAST_NORM);
}

/** The largest difference in any output, as a share of that output's norm. */
export function differenceBetween(ours: Results, theirs: Results): number {
  const tensors = Object.entries(theirs).map(([name, tensor]) => ({ ...tensor, name }));
  if (tensors.length !== Object.keys(ours).length) return Infinity;
  return Math.max(0, ...pairUp(tensors, ours).map((name, i) => differenceOf(ours[name!], tensors[i]!)));
}
