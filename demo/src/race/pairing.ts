import type { Results } from 'weftnn';
import { product } from '../shared/numbers.js';

/**
 * For each of a peer's tensors, the name of ours. LiteRT.js goes by a signature's names and weftnn by the tensors', so
 * those without a namesake are paired by size, in order.
 */
export function pairUp(theirs: { name: string; shape: number[] }[], ours: Results): (string | undefined)[] {
  const spare = new Set(Object.keys(ours).filter((name) => theirs.every((tensor) => tensor.name !== name)));
  return theirs.map(({ name, shape }) => {
    if (Object.hasOwn(ours, name)) return name;
    const match = [...spare].find((other) => ours[other]!.data.length === product(shape));
    spare.delete(match!);
    return match;
  });
}
