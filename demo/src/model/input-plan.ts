// What the visitor wants in each of a model's inputs. Numbers are kept as they were typed.
import type { DataType, Dimension, PortInfo } from 'weftnn';

export interface InputPlan {
  source: 'picture' | 'random' | 'npy';
  /** The range of random values, or what black and white become. */
  low: string;
  high: string;
  /** Without one, a picture is the sample photo. */
  file?: File;
  /** For an input whose rank is open. */
  shape: string;
}

export interface Plan {
  inputs: InputPlan[];
  /** By the label of each open dimension. */
  sizes: Map<string, string>;
}

const LEAST_PICTURE_SIZE = 16;
const WHOLE_RANGES: Partial<Record<DataType, [number, number]>> = { uint8: [0, 255], int8: [-128, 127] };

/** Undefined for a file that holds no input, such as a model or its external data. */
export function sourceOf({ name, type }: File): InputPlan['source'] | undefined {
  return /\.npy$/i.test(name) ? 'npy' : type.startsWith('image/') ? 'picture' : undefined;
}

export const isOpen = (size: Dimension) => typeof size === 'string' || size < 0;

/** Dimensions of one name have one size, in all inputs. */
export function labelOf({ name, shape }: PortInfo, axis: number): string {
  const size = shape[axis];
  return typeof size === 'string' ? size : `${name}[${axis}]`;
}

/** Undefined if the input doesn't look like a picture. */
export function pictureLayoutOf({ shape }: PortInfo): 'nhwc' | 'nchw' | undefined {
  if (shape.length !== 3 && shape.length !== 4) return undefined;
  const [a, b, c] = shape.slice(-3) as [Dimension, Dimension, Dimension];
  const mayBeGrey = shape.length === 4 && (shape[0] === 1 || isOpen(shape[0]!));
  const isChannels = (size: Dimension) => size === 3 || (size === 1 && mayBeGrey);
  const isSide = (size: Dimension) => isOpen(size) || Number(size) >= LEAST_PICTURE_SIZE;
  if (isSide(a) && isSide(b) && isChannels(c)) return 'nhwc';
  return isChannels(a) && isSide(b) && isSide(c) ? 'nchw' : undefined;
}

function guessSize(port: PortInfo, axis: number): number {
  const label = labelOf(port, axis);
  if (pictureLayoutOf(port)) return axis < port.shape.length - 3 ? 1 : 224;
  if (axis === 0 || /batch/i.test(label)) return 1;
  // A decoder's first step has an empty cache.
  return /^past\w*$/i.test(label) ? 0 : 16;
}

export function defaultPlan(ports: readonly PortInfo[], range?: [low: number, high: number]): Plan {
  const sizes = new Map<string, string>();
  const inputs = ports.map((port): InputPlan => {
    port.shape.forEach((size, axis) => isOpen(size) && sizes.set(labelOf(port, axis), String(guessSize(port, axis))));
    const isFloat = port.type.startsWith('float');
    const isPicture = pictureLayoutOf(port) && (isFloat || port.type in WHOLE_RANGES);
    // Other integers are mostly indices, for which 0 and 1 are safe. A mask that hides tokens can make NaNs.
    const least = isFloat ? -1 : /mask/i.test(port.name) ? 1 : 0;
    const [low, high] = range ?? WHOLE_RANGES[port.type] ?? [isPicture ? 0 : least, 1];
    return { source: isPicture ? 'picture' : 'random', low: String(low), high: String(high), shape: '1' };
  });
  return { inputs, sizes };
}

export function withInput(plan: Plan, index: number, change: Partial<InputPlan>): Plan {
  return { ...plan, inputs: plan.inputs.with(index, { ...plan.inputs[index]!, ...change }) };
}
