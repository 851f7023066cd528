// Between tensors of any type and plain numbers.
import type { DataType, Tensor } from 'weftnn';
import { product } from './numbers.js';

/** The array's elements, but with float16's bits read as numbers. */
export function storedValuesOf({ type, data }: Tensor): ArrayLike<number | bigint> {
  return type === 'float16' ? new Float16Array(data.buffer, data.byteOffset, data.length) : data;
}

const ARRAY_NAMES = {
  float16: 'Uint16Array',
  float32: 'Float32Array',
  float64: 'Float64Array',
  int8: 'Int8Array',
  int16: 'Int16Array',
  int32: 'Int32Array',
  int64: 'BigInt64Array',
  uint8: 'Uint8Array',
  uint16: 'Uint16Array',
  uint32: 'Uint32Array',
  uint64: 'BigUint64Array',
  bool: 'Uint8Array',
} as const satisfies Record<DataType, keyof typeof globalThis>;

/** Refuses a value that an integer type can't hold. */
export function fillTensor(type: DataType, shape: number[], valueAt: (index: number) => number | bigint): Tensor {
  const data = new globalThis[ARRAY_NAMES[type]](product(shape));
  const tensor = { type, shape, data } as Tensor;
  const stored = storedValuesOf(tensor) as Record<number, number | bigint>;
  const [isFloat, isBig] = [type.startsWith('float'), type.endsWith('int64')];
  for (let i = 0; i < data.length; i++) {
    const value = valueAt(i);
    const isWhole = Number.isInteger(Number(value));
    if (isFloat || isWhole) stored[i] = isBig ? BigInt(value) : Number(value);
    if (!isFloat && Number(stored[i]) !== Number(value)) throw new Error(`${type} can't hold ${value}.`);
  }
  return tensor;
}
