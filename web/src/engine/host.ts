import type { Host } from './bindings.js';
import { WeftError, describe, isRecord } from '../base/errors.js';
import { toTensor } from '../tensors/checks.js';
import { copyArray } from '../tensors/copies.js';
import { ARRAYS, type Tensor, isList } from '../tensors/tensor.js';

/** What the C++ in wasm/ asks of JavaScript. */
export function createHost(memory: WebAssembly.Memory): Host {
  return {
    raise(code, message, unsupportedOperators) {
      throw new WeftError(code, message, { unsupportedOperators });
    },
    describe,
    isInt64: (value) => (typeof value === 'bigint' ? BigInt.asIntN(64, value) === value : Number.isSafeInteger(value)),
    isList,
    isRecord,
    toTensor: (value, what) => toTensor(value, what),
    read({ shape, type, quantization }, address, byteCount) {
      const { buffer } = copyArray(new Uint8Array(memory.buffer, address, byteCount), 'uint8');
      return { data: new ARRAYS[type](buffer), shape, type, ...(quantization && { quantization }) } as Tensor;
    },
    write(data, address) {
      if (data.length === 0) return;
      new Uint8Array(memory.buffer).set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength), address);
    },
  };
}
