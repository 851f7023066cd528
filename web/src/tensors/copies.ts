import { WeftError } from '../base/errors.js';
import { ARRAYS, type DataType, type Tensor, type TensorData } from './tensor.js';

export function copyElements(target: TensorData, source: TensorData): void {
  // An array that was transferred away is empty, and `set` would throw on it.
  if (source.length > 0) (target as Uint8Array).set(source as Uint8Array);
}

export function copyArray(data: TensorData, type: DataType): TensorData {
  try {
    // A Node Buffer's own `slice` shares the memory, and any throws on an array that was transferred away.
    return data.length > 0 ? Uint8Array.prototype.slice.call(data) : new ARRAYS[type](0);
  } catch (cause) {
    throw new WeftError('out-of-memory', `out of memory: ${data.byteLength} more bytes were needed for an array`, {
      cause,
    });
  }
}

export function copyTensor({ data, shape, type }: Tensor): Tensor {
  return { data: copyArray(data, type), shape: [...shape], type } as Tensor;
}
