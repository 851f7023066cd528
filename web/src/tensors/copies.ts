import { WeftError } from '../base/errors.js';
import { ARRAYS, type DataType, type Tensor, type TensorData } from './tensor.js';

export function copyElements(target: TensorData, source: TensorData): void {
  // An array that was transferred away is empty, and `set` would throw on it.
  if (source.length > 0) (target as Uint8Array).set(source as Uint8Array);
}

export function copyArray(data: TensorData, type: DataType): TensorData {
  try {
    // It would throw on an array that was transferred away.
    return new ARRAYS[type](data.length > 0 ? data : 0);
  } catch (cause) {
    throw new WeftError('out-of-memory', `out of memory: ${data.byteLength} more bytes were needed for an array`, {
      cause,
    });
  }
}

export function copyTensor({ data, shape, type }: Tensor): Tensor {
  return { data: copyArray(data, type), shape: [...shape], type } as Tensor;
}
