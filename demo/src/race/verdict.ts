import type { RaceResult } from './referee.js';

/** Two timings of one engine can differ by this factor. */
const NOISE = 1.05;
/** Correct runtimes differ by less on a float model. */
const TOLERANCE = 1e-3;

export function verdictOf({ scores }: RaceResult): string {
  const failed = scores.filter(({ ms }) => ms === undefined);
  if (failed.length > 0)
    return failed.length > 1 ? 'Neither can run this model' : `${failed[0]!.name} can't run this model`;
  const [winner, loser] = scores.toSorted((a, b) => a.ms! - b.ms!);
  const ratio = loser!.ms! / winner!.ms!;
  return ratio < NOISE ? 'Too close to call' : `${winner!.name} is ${ratio.toFixed(1)}× as fast as ${loser!.name}`;
}

export function agreementOf(difference: number): { agrees: boolean; text: string } {
  const agrees = difference <= TOLERANCE;
  if (difference === 0) return { agrees, text: 'The outputs agree exactly.' };
  if (agrees) return { agrees, text: `The outputs agree, to ${difference.toExponential(0)} of their norm.` };
  if (difference === Infinity)
    return { agrees, text: 'The outputs differ in their sizes, or in which values are finite.' };
  const caveat = 'A quantized model can differ by some percent between correct runtimes, since roundings add up.';
  return { agrees, text: `The outputs differ, by ${(100 * difference).toFixed(1)}% of their norm. ${caveat}` };
}
