import type { Block, Family } from '../model/diagram.js';

export const COLOURINGS = { kind: 'Kind', time: 'Time', backend: 'Backend' };
export type Colouring = keyof typeof COLOURINGS;

const PLAIN = '#8b90a5';
const FAMILIES: Record<Family, [name: string, colour: string]> = {
  product: ['products', '#6366f1'],
  pointwise: ['element-wise', '#14b8a6'],
  reduction: ['reductions', '#f59e0b'],
  movement: ['data movement', '#0ea5e9'],
  control: ['control', '#d946ef'],
  port: ['in and out', PLAIN],
};
const BACKENDS = new Map([
  ['GpuAcc', '#6366f1'],
  ['CpuAcc', '#14b8a6'],
  ['CpuRef', '#f59e0b'],
]);

/** In a few steps, so that a distant view draws all blocks of one colour at once. */
const heat = (share: number) => `color-mix(in oklab, var(--hot) ${Math.ceil(share * 10) * 10}%, ${PLAIN}33)`;

export interface Palette {
  colourOf: (block: Block) => string;
  legend: [name: string, colour: string][];
}

export function paletteFor(colouring: Colouring, times: ReadonlyMap<number, number>): Palette {
  if (colouring === 'kind') return { colourOf: ({ family }) => FAMILIES[family][1], legend: Object.values(FAMILIES) };
  if (colouring === 'backend') {
    return {
      colourOf: ({ backend = '' }) => BACKENDS.get(backend) ?? PLAIN,
      legend: [...BACKENDS, ['optimized away', PLAIN]],
    };
  }
  const longest = [...times.values()].reduce((a, b) => Math.max(a, b), Number.MIN_VALUE);
  return {
    colourOf: ({ id }) => heat((times.get(id) ?? 0) / longest),
    legend: [
      ['no time of its own', heat(0)],
      ['half the slowest', heat(0.5)],
      ['slowest', heat(1)],
    ],
  };
}
