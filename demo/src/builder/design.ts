// The network being edited: an input, and a chain of steps. Numbers are kept as they were typed.
import type { LayerType } from 'weftnn';
import { plural } from '../shared/format.js';
import { range } from '../shared/numbers.js';

export interface Step {
  /** Tells it from the others while they are moved. */
  key: number;
  kind: Kind;
  name: string;
  choice: string;
  /** Until any are typed, the step has numbers that fit what comes before it. */
  numbers?: string;
}

export interface Design {
  /** Rows of features are [rows, columns], and a picture is [1, rows, columns, 1]. */
  reading: 'features' | 'picture';
  values: string;
  steps: Step[];
}

export interface Constant {
  shape: number[];
  data: number[];
}

/** One call of `addLayer`. Both the network and its source code are made from these. */
export interface Call {
  type: LayerType;
  descriptor: Record<string, unknown>;
  constant?: Constant;
  name: string;
}

interface KindInfo {
  title: string;
  needsPicture?: true;
  choices?: string[];
  numbers?: { label: string; initial: (columns: number) => string };
  /** `shape` is that of the tensor before it. A layer acts on the rows and columns that the page shows of that. */
  call: (choice: string, matrix: Constant, shape: number[]) => Pick<Call, 'descriptor' | 'constant'>;
}

const MAX_NUMBERS = 400;

const isPicture = (shape: number[]) => shape.length === 4;
const columnAxisOf = (shape: number[]) => (isPicture(shape) ? 2 : 1);
export const columnsOf = (shape: number[]) => shape[columnAxisOf(shape)]!;

/** Their sum, and then their slope if there is room. */
function initialWeights(columns: number): string {
  const rows = [range(columns).fill(1), range(columns).map((i) => i - (columns >> 1))];
  return rows
    .slice(0, MAX_NUMBERS / columns)
    .map((row) => row.join(' '))
    .join('\n');
}

const asPicture = ({ shape, data }: Constant): Constant => ({ shape: [1, ...shape, 1], data });

const kinds = {
  Activation: {
    title: 'Activation',
    choices: ['relu', 'leakyRelu', 'sigmoid', 'tanh', 'elu', 'softplus', 'hardSwish', 'silu', 'gelu'],
    call: (choice) => ({ descriptor: { function: choice } }),
  },
  ElementwiseBinary: {
    title: 'Arithmetic',
    choices: ['mul', 'add', 'sub', 'div', 'maximum', 'minimum', 'power'],
    numbers: { label: 'Operand', initial: () => '2' },
    call: (operation, matrix, shape) => ({
      descriptor: { operation },
      constant: isPicture(shape) ? asPicture(matrix) : matrix,
    }),
  },
  ElementwiseUnary: {
    title: 'Function',
    choices: ['abs', 'neg', 'square', 'sqrt', 'exp', 'log', 'round', 'sign', 'sin'],
    call: (operation) => ({ descriptor: { operation } }),
  },
  FullyConnected: {
    title: 'Fully connected',
    numbers: { label: 'Weights, a row for each output', initial: initialWeights },
    call(_, constant, shape) {
      const columns = columnsOf(shape);
      if (columnsOf(constant.shape) === columns) return { descriptor: {}, constant };
      throw new Error(`Each row needs ${plural(columns, 'weight')}, one for each column that comes in.`);
    },
  },
  Convolution: {
    title: 'Convolution',
    needsPicture: true,
    choices: ['same', 'unpadded'],
    numbers: { label: 'Kernel', initial: () => '-1 0 1\n-2 0 2\n-1 0 1' },
    call: (padding, kernel) => ({ descriptor: padding === 'same' ? { padding } : {}, constant: asPicture(kernel) }),
  },
  Pooling: {
    title: 'Pooling 2×2',
    needsPicture: true,
    choices: ['max', 'average'],
    call: (choice) => ({ descriptor: { function: choice, window: [2, 2], strides: [2, 2] } }),
  },
  Softmax: { title: 'Softmax', call: (_, __, shape) => ({ descriptor: { axis: columnAxisOf(shape) } }) },
  Reduce: {
    title: 'Reduce',
    choices: ['sum', 'mean', 'max', 'min', 'product'],
    call: (operation) => ({ descriptor: { operation, keepDims: true } }),
  },
} satisfies Partial<Record<LayerType, KindInfo>>;

export type Kind = keyof typeof kinds;
export const KINDS: Record<Kind, KindInfo> = kinds;

function parseMatrix(text: string): Constant {
  const rows = text
    .split('\n')
    .map((line) => line.split(/[\s,]+/).filter(Boolean))
    .filter((row) => row.length > 0);
  const words = rows.flat();
  const odd = words.find((word) => Number.isNaN(Number(word)) && word !== 'NaN');
  if (odd) throw new Error(`'${odd}' is not a number.`);
  if (!rows[0]) throw new Error('Type some numbers.');
  if (rows.some((row) => row.length !== rows[0]!.length))
    throw new Error('Each row needs as many numbers as the first.');
  if (words.length > MAX_NUMBERS) throw new Error(`There is room for ${MAX_NUMBERS} numbers here.`);
  return { shape: [rows.length, rows[0].length], data: words.map(Number) };
}

export function inputOf({ reading, values }: Design): Constant {
  const matrix = parseMatrix(values);
  return reading === 'picture' ? asPicture(matrix) : matrix;
}

/** As they stand in its editor. `shape` is that of the tensor before it, if that is known. */
export function numbersOf({ kind, numbers }: Step, shape = [1, 1]): string {
  return numbers ?? KINDS[kind].numbers?.initial(columnsOf(shape)) ?? '';
}

export function callOf(step: Step, shape: number[]): Call {
  const { kind, name, choice } = step;
  const { needsPicture, numbers, call } = KINDS[kind];
  if (needsPicture && !isPicture(shape))
    throw new Error('This layer needs a picture. Read the input as one, and keep fully connected layers after it.');
  const matrix = numbers ? parseMatrix(numbersOf(step, shape)) : { shape: [], data: [] };
  return { type: kind, name, ...call(choice, matrix, shape) };
}

export function newStep(kind: Kind, given: Partial<Step> = {}): Step {
  return { key: Math.random(), kind, name: kind, choice: KINDS[kind].choices?.[0] ?? '', ...given };
}
