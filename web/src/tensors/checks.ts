// From the forms in which a user may give a tensor to the one that the core takes.
import { type ErrorCode, WeftError, describe, isRecord, wrongKind } from '../base/errors.js';
import type { GpuBuffer, GpuTensor } from './gpu-types.js';
import {
  ARRAYS,
  type DataType,
  type Tensor,
  type TensorData,
  type TensorInfo,
  formatInfo,
  isList,
  isOpen,
  typeOfArray,
  viewAs,
} from './tensor.js';

/** Refuses an item that the type can't hold exactly, floats' rounding aside. */
function convertItems(items: ArrayLike<unknown>, type: DataType, what: string, code: ErrorCode): TensorData {
  const data = new ARRAYS[type](items.length);
  const isFloat = type.startsWith('float');
  const isBig = type.endsWith('int64');
  for (let i = 0; i < items.length; i++) {
    const item = items[i];
    let fits = isFloat ? typeof item === 'number' : typeof item === 'bigint' || Number.isSafeInteger(item);
    if (type === 'bool') fits = typeof item === 'boolean' || item === 0 || item === 1;
    if (fits) {
      const value = isBig ? BigInt(item as bigint) : Number(item);
      data[i] = value;
      fits = isFloat || data[i] === value;
    }
    if (!fits) throw new WeftError(code, `${what} is ${type}, which can't hold ${describe(item)} (element ${i})`);
  }
  return data;
}

function toZerosAndOnes(bytes: Uint8Array): Uint8Array {
  // Nearly always they are already, and looking at 16 at once is a hundred times as fast as `map`.
  const wordCount = bytes.byteOffset % 4 === 0 ? (bytes.length >>> 4) * 4 : 0;
  let bits = 0;
  if (wordCount > 0) {
    const words = new Int32Array(bytes.buffer, bytes.byteOffset, wordCount);
    for (let i = 0; i < wordCount; i += 4)
      bits |= (words[i] as number) | (words[i + 1] as number) | (words[i + 2] as number) | (words[i + 3] as number);
  }
  for (let i = wordCount * 4; i < bytes.length; i++) bits |= bytes[i] as number;
  return bits & 0xfefefefe ? bytes.map((byte) => (byte ? 1 : 0)) : bytes;
}

function toData(elements: unknown, type: DataType, what: string, code: ErrorCode): TensorData {
  const view = viewAs(elements, type);
  if (view) return type === 'bool' ? toZerosAndOnes(view as Uint8Array) : view;
  if (type === 'float16')
    throw wrongKind(what, 'float16: a Float16Array, or its bits in a Uint16Array', elements, code);
  const isWidened = type.endsWith('int64') && typeOfArray(elements)?.includes('int');
  if (Array.isArray(elements) || isWidened) return convertItems(elements as unknown[], type, what, code);
  if (['number', 'bigint', 'boolean'].includes(typeof elements)) return convertItems([elements], type, what, code);
  throw wrongKind(what, `${type}, in a typed array (${ARRAYS[type].name}) or a plain one`, elements, code);
}

/** The one shape of this length that the info allows, if there is just one. */
function shapeFromLength(info: Readonly<TensorInfo>, length: number): number[] | undefined {
  let fixed = 1;
  let openCount = 0;
  for (let axis = 0; axis < info.shape.length; axis++) {
    const size = info.shape[axis];
    if (isOpen(size)) openCount++;
    else fixed *= size as number;
  }
  if (openCount === 0) return info.hasRank !== false && fixed === length ? (info.shape as number[]) : undefined;
  const rest = length / fixed;
  return Number.isInteger(rest) && (openCount === 1 || rest === 1) ? fillOpen(info, rest) : undefined;
}

// Apart, since a function with a closure allocates in every call.
const fillOpen = ({ shape }: Readonly<TensorInfo>, rest: number) =>
  shape.map((size) => (isOpen(size) ? rest : (size as number)));

const MAX_SIZE = 2 ** 31 - 1;

function toShape(given: unknown, length: number | undefined, what: string, code: ErrorCode): number[] {
  if (!isList(given)) throw wrongKind(`the shape of ${what}`, 'an array', given, code);
  const shape = Array.isArray(given) ? (given as unknown[]) : Array.from(given);
  let count = 1;
  for (let axis = 0; axis < shape.length; axis++) {
    const size: unknown = shape[axis];
    if (typeof size !== 'number' || !Number.isInteger(size) || size < 0 || size > MAX_SIZE) {
      throw wrongKind(`a dimension of ${what}`, `a whole number from 0 to ${MAX_SIZE}`, size, code);
    }
    count *= size;
  }
  if (count !== (length ?? count)) {
    throw new WeftError(code, `${what} has the shape [${shape.join(', ')}], of ${count} elements, but holds ${length}`);
  }
  return shape as number[];
}

function assemble(data: TensorData, shape: number[], type: DataType, reused: Tensor | undefined): Tensor {
  if (!reused) return { data, shape, type } as Tensor;
  reused.data = data;
  reused.shape = shape;
  return reused;
}

/**
 * Checks what a user gave for a tensor. The result may share its arrays with the value and with `expected`.
 * With no `expected`, a plain array is float32 and a bare one has one axis. It fills in `reused`, if that is given.
 */
export function toTensor(value: unknown, what: string, expected?: Readonly<TensorInfo>, reused?: Tensor): Tensor {
  const code = expected ? 'invalid-input' : 'invalid-argument';
  const whole = isRecord(value) && 'data' in value ? value : undefined;
  const elements = whole ? whole.data : value;
  const type = (whole?.type ?? expected?.type ?? typeOfArray(elements) ?? 'float32') as DataType;
  if (expected ? type !== expected.type : !Object.hasOwn(ARRAYS, type)) {
    throw wrongKind(`the type of ${what}`, expected?.type ?? `one of ${Object.keys(ARRAYS).join(', ')}`, type, code);
  }
  const data = toData(elements, type, what, code);
  if (whole?.shape !== undefined) return assemble(data, toShape(whole.shape, data.length, what, code), type, reused);
  if (whole && 'dims' in whole) throw new WeftError(code, `${what} has 'dims', but a tensor's sizes are its 'shape'`);

  const isScalar = typeof elements !== 'object';
  if (!expected || (isScalar && expected.hasRank === false)) {
    return { data, shape: isScalar ? [] : [data.length], type } as Tensor;
  }
  const shape = shapeFromLength(expected, data.length);
  if (shape) return assemble(data, shape, type, reused);
  const isFixed = expected.hasRank !== false && !expected.shape.some(isOpen);
  const problem = isFixed
    ? `of ${(expected.shape as number[]).reduce((a, b) => a * b, 1)} elements, but holds ${data.length}`
    : `and no single shape follows from its ${data.length} elements: give it as { data, shape }`;
  throw new WeftError(code, `${what} must be ${formatInfo(expected)}, ${problem}`);
}

/** `value` is the buffer, or an object with that as its data. The core checks its size. */
export function toGpuTensor(value: object, data: GpuBuffer, what: string, expected: Readonly<TensorInfo>): GpuTensor {
  const code = 'invalid-input';
  const { shape, type = expected.type } = value as Partial<GpuTensor>;
  if (type !== expected.type) throw wrongKind(`the type of ${what}`, expected.type, type, code);
  if (!shape && (expected.hasRank === false || expected.shape.some(isOpen)))
    throw new WeftError(code, `${what} is ${formatInfo(expected)}, so give its buffer as { data, shape }`);
  return { data, shape: toShape(shape ?? expected.shape, undefined, what, code), type };
}
