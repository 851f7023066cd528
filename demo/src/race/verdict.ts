import { formatNumber } from '../shared/format.js';
import type { Difference } from './agreement.js';
import type { RaceResult } from './referee.js';

/** Two timings of one engine can differ by this factor. */
const NOISE = 1.05;
const FAILURES = { load: "can't load this model", run: 'failed on these inputs' };

export function verdictOf({ scores }: RaceResult): string {
  const failures = scores.flatMap(({ name, failure }) => (failure ? `${name} ${FAILURES[failure.stage]}` : []));
  if (failures.length > 0) return failures.join(', and ');
  const [winner, loser] = scores.toSorted((a, b) => a.ms! - b.ms!);
  const ratio = loser!.ms! / winner!.ms!;
  return ratio < NOISE ? 'Too close to call' : `${winner!.name} is ${ratio.toFixed(1)}× as fast as ${loser!.name}`;
}

export function agreementOf({ output, largest, share, isHarmless }: Difference, isQuantized: boolean): string {
  if (largest === 0) return 'The outputs agree exactly.';
  if (largest === Infinity)
    return `The outputs differ: in the size of '${output}', or in which of its values are finite.`;
  const size = largest < 0.01 ? largest.toExponential(0) : formatNumber(largest, 2);
  if (isHarmless) return `The outputs agree. The largest difference is ${size}, in '${output}'.`;
  const part = share < Infinity ? `, and by ${(100 * share).toFixed(1)}% of its norm` : '';
  const caveat = ' This model is quantized, so correct runtimes can differ by some percent as roundings add up.';
  return `The outputs differ: '${output}' by up to ${size}${part}.${isQuantized ? caveat : ''}`;
}
