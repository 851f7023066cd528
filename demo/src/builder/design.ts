// The network being edited: an input, and a chain of steps. Numbers are kept as they were typed.
import type { LayerType } from 'weftnn';

export interface Step {
  /** Tells it from the others while they are moved. */
  key: number;
  kind: Kind;
  name: string;
  choice: string;
  numbers: string;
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
  numbers?: { label: string; initial: string };
  call: (choice: string, matrix: Constant) => Pick<Call, 'descriptor' | 'constant'>;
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
    numbers: { label: 'Operand', initial: '2' },
    call: (operation, constant) => ({ descriptor: { operation }, constant }),
  },
  ElementwiseUnary: {
    title: 'Function',
    choices: ['abs', 'neg', 'square', 'sqrt', 'exp', 'log', 'round', 'sign', 'sin'],
    call: (operation) => ({ descriptor: { operation } }),
  },
  FullyConnected: {
    title: 'Fully connected',
    numbers: { label: 'Weights, a row for each output', initial: '1 1 1 1 1\n-2 -1 0 1 2' },
    call: (_, constant) => ({ descriptor: {}, constant }),
  },
  Convolution: {
    title: 'Convolution',
    needsPicture: true,
    choices: ['same', 'unpadded'],
    numbers: { label: 'Kernel', initial: '-1 0 1\n-2 0 2\n-1 0 1' },
    call: (padding, kernel) => ({ descriptor: padding === 'same' ? { padding } : {}, constant: asPicture(kernel) }),
  },
  Pooling: {
    title: 'Pooling 2×2',
    needsPicture: true,
    choices: ['max', 'average'],
    call: (choice) => ({ descriptor: { function: choice, window: [2, 2], strides: [2, 2] } }),
  },
  Softmax: { title: 'Softmax', call: () => ({ descriptor: {} }) },
  Reduce: {
    title: 'Reduce',
    choices: ['sum', 'mean', 'max', 'min', 'product'],
    call: (operation) => ({ descriptor: { operation } }),
  },
} satisfies Partial<Record<LayerType, KindInfo>>;

export type Kind = keyof typeof kinds;
export const KINDS: Record<Kind, KindInfo> = kinds;

const MAX_NUMBERS = 400;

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

export function callOf({ kind, name, choice, numbers }: Step, { reading }: Design): Call {
  const info = KINDS[kind];
  if (info.needsPicture && reading !== 'picture') throw new Error('This layer needs a picture. Read the input as one.');
  return { type: kind, name, ...info.call(choice, info.numbers ? parseMatrix(numbers) : { shape: [], data: [] }) };
}

let lastKey = 0;

export function newStep(kind: Kind, given: Partial<Step> = {}): Step {
  const { choices = [''], numbers } = KINDS[kind];
  return { key: ++lastKey, kind, name: kind, choice: choices[0]!, numbers: numbers?.initial ?? '', ...given };
}
