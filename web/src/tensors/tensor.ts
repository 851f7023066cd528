// Tensors, their types and their arrays. It imports nothing, so the entries that are bundled apart can use it too.

/** The array that holds each data type. float16 is held as its bits, and bool as 0 or 1. */
export interface TensorArrays {
  float32: Float32Array;
  float64: Float64Array;
  int8: Int8Array;
  int16: Int16Array;
  int32: Int32Array;
  int64: BigInt64Array;
  uint8: Uint8Array;
  uint16: Uint16Array;
  uint32: Uint32Array;
  uint64: BigUint64Array;
  float16: Uint16Array;
  bool: Uint8Array;
}
export type DataType = keyof TensorArrays;
export type TensorData = TensorArrays[DataType];

/** A plain value, with nothing to free. Checking `type` narrows `data`. */
export type Tensor = {
  [T in DataType]: { data: TensorArrays[T]; shape: number[]; type: T; quantization?: Quantization };
}[DataType];

/** A tensor whose array is on no shared memory, as the web's APIs ask. */
export type ResultTensor<Type extends DataType = DataType> = {
  [T in Type]: { data: ReturnType<TensorArrays[T]['slice']>; shape: number[]; type: T; quantization?: Quantization };
}[Type];

/** Bytes on no shared memory, spelt so that TypeScript before 5.7 reads it too. */
export type OwnBytes = ReturnType<Uint8Array['slice']>;

/** An integer stands for (integer - zeroPoint) * scale. There is one of each, or one for each index of `axis`. */
export interface Quantization {
  scales: number[];
  zeroPoints: number[];
  axis: number;
}

/** A size; or, where it is open, its name or -1. */
export type Dimension = number | string;

export interface TensorInfo {
  shape: Dimension[];
  type: DataType;
  /** False where even the number of axes is open. The shape is then empty. */
  hasRank?: boolean;
  quantization?: Quantization;
}

export interface TensorInfoLike {
  /** An open dimension is a name or -1. */
  shape: readonly Dimension[];
  /** float32 by default. */
  type?: DataType;
  hasRank?: boolean;
  quantization?: Quantization;
}

/** A typed array, Float16Array included, or a plain array. */
export type Elements = ArrayLike<number> | ArrayLike<bigint> | readonly (number | bigint | boolean)[];

/** What may be given for a tensor. The shape and type may be left out where they follow from the rest. */
export type TensorLike =
  Elements | { data: Elements; shape?: readonly number[]; type?: DataType } | number | bigint | boolean;

interface ArrayConstructor {
  new (length: number): TensorData;
  new (buffer: ArrayBufferLike, byteOffset?: number, length?: number): TensorData;
  readonly name: string;
  readonly BYTES_PER_ELEMENT: number;
}

export const ARRAYS: Record<DataType, ArrayConstructor> = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  float16: Uint16Array,
  bool: Uint8Array,
};

/** By name, since an array from another realm, such as a frame or a test sandbox, fails `instanceof`. */
const TYPES_BY_ARRAY = new Map<string | undefined, DataType>([
  ...(Object.keys(ARRAYS) as DataType[]).reverse().map((type) => [ARRAYS[type].name, type] as const),
  ['Uint8ClampedArray', 'uint8'],
  ['Float16Array', 'float16'],
]);

export function typeOfArray(value: unknown): DataType | undefined {
  return ArrayBuffer.isView(value) ? TYPES_BY_ARRAY.get((value as TensorData)[Symbol.toStringTag]) : undefined;
}

export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || typeOfArray(value) !== undefined;
}

/** The value as the array that holds the type, on the same memory; or nothing, if it is not such an array. */
export function viewAs(value: unknown, type: DataType): TensorData | undefined {
  if (value instanceof ARRAYS[type]) return value;
  const given = typeOfArray(value);
  if (given !== type && given !== TYPES_BY_ARRAY.get(ARRAYS[type].name)) return undefined;
  const array = value as TensorData;
  return array.length > 0 ? new ARRAYS[type](array.buffer, array.byteOffset, array.length) : new ARRAYS[type](0);
}

export const isOpen = (size: Dimension | undefined) => typeof size !== 'number' || size < 0;

export function formatInfo({ type, shape, hasRank }: Readonly<TensorInfo>): string {
  return `${type} [${hasRank === false ? '...' : shape.map((size) => (size === -1 ? '?' : size)).join(', ')}]`;
}
