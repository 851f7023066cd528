// The types of a compiled model. They import nothing, so they repeat the few of the package's own that they need.
import type { PortInfo } from '../engine/reports.js';
import { ARRAYS } from '../tensors/tensor.js';
import { BANNER, toLiteral } from './scripts.js';
import type { Description } from './standalone/description.js';

const COMMON = `
export interface Tensor<Type extends string, Data> {
  data: Data;
  shape: number[];
  type: Type;
}

type Elements<Data> = Data | readonly (number | bigint | boolean)[];
export type TensorLike<Type extends string, Data> =
  | Elements<Data>
  | { data: Elements<Data>; shape?: readonly number[]; type?: Type };

export interface PortInfo {
  name: string;
  bindingId: number;
  type: ${Object.keys(ARRAYS).map(toLiteral).join(' | ')};
  shape: number[];
  /** An integer stands for (integer - zeroPoint) * scale. */
  quantization?: { scales: number[]; zeroPoints: number[]; axis: number };
  /** A classifier's classes: one for each column of its scores, or for each index in its int64 label. */
  labels?: number[] | string[];
}

export interface RunOptions {
  /** Arrays to fill, in place of new ones. */
  outputs?: { [Name in keyof Results]?: NonNullable<Results[Name]>['data'] };
  signal?: AbortSignal;
}

type UsingMethod = SymbolConstructor extends { dispose: infer Key extends symbol } ? Record<Key, () => void> : object;

export interface Model extends UsingMethod {
  readonly inputs: readonly PortInfo[];
  readonly outputs: readonly PortInfo[];
  /** For each input that is state, the output that becomes it. */
  readonly state: Readonly<Record<string, string>>;
  /** Runs queue, and a long one lets the event loop turn. The inputs may be reused as soon as this returns. */
  run(inputs: Inputs, options?: RunOptions): Promise<Results>;
  runSync(inputs: Inputs, options?: Omit<RunOptions, 'signal'>): Results;
  /** The runs that are called after this start from zeros, as the first did. */
  resetState(): void;
  /** Lets go of the model's memory now, and ends its unfinished runs. */
  dispose(): void;
}

export interface LoadOptions {
  /** False gives the same results on every host, at some cost in speed. True by default. */
  relaxedSimd?: boolean;
  signal?: AbortSignal;
}

/** The model's code for this host, and its weights. Both can be posted to a worker or a worklet. */
export interface Parts {
  wasm: WebAssembly.Module;
  weights: ArrayBuffer | ArrayBufferView;
}

export function load(options?: LoadOptions): Promise<Model>;
/** The two halves of \`load\`. */
export function fetchParts(options?: LoadOptions): Promise<Parts>;
export function loadSync(parts: Parts): Model;

/** Every failure that the model reports. */
export class WeftError extends Error {
  private constructor();
  readonly code: string;
}
`;

function declarePorts(name: string, ports: PortInfo[], state: string[], typeOf: (port: PortInfo) => string): string {
  const members = ports.flatMap((port) => [
    `  /** [${port.shape.join(', ')}] */`,
    `  ${toLiteral(port.name)}${state.includes(port.name) ? '?' : ''}: ${typeOf(port)};`,
  ]);
  return ['', `export interface ${name} {`, ...members, '}'].join('\n');
}

export function mainDeclarations({ inputs, outputs, state }: Description): string {
  const parametersOf = ({ type }: PortInfo) => `<'${type}', ${ARRAYS[type].name}>`;
  const likeOf = (port: PortInfo) => {
    const isOneValue = port.shape.every((size) => size === 1) && port.type !== 'float16';
    const others = { uint8: ' | Uint8ClampedArray' }[port.type as string] ?? '';
    return `TensorLike${parametersOf(port)}${others}${isOneValue ? ' | number | bigint | boolean' : ''}`;
  };
  const [stateInputs = [], stateOutputs = []] = [0, 1].map((side) => state.map((pair) => pair[side] as string));
  return [
    BANNER,
    declarePorts('Inputs', inputs, stateInputs, likeOf),
    declarePorts('Results', outputs, stateOutputs, (port) => `Tensor${parametersOf(port)}`),
    COMMON,
  ].join('\n');
}

export const WORKERD_DECLARATIONS = `${BANNER}
import type { Model } from './index.js';

export type { Inputs, Model, Results } from './index.js';
export { WeftError } from './index.js';
export function load(): Promise<Model>;
`;
