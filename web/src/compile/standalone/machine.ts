// An instance of a compiled module. core/ahead/variant.cpp is its other side.
import { WeftError, messageOf } from '../../base/errors.js';
import { ARRAYS, type TensorData } from '../../tensors/tensor.js';
import type { Description, Guard } from './description.js';

interface Exports {
  memory: WebAssembly.Memory;
  /** Like any kernel, these two do nothing if their argument is 0. */
  warm(on: 1): void;
  listCalls(on: 1): void;
  /** Makes the calls of the row at this address. */
  run(row: number): void;
}

// The memory's first word points at the directory: a head, a row for each part of a run, a row for each batch of
// weights, and the address of each input and output. A row starts with the calls that it stands for.
const STAGING = 0;
const PART_COUNT = 1;
const BATCH_COUNT = 2;
const HEAD_WORDS = 3;
const ROW_WORDS = 4;
const GUARD = 2;
const GUARDED = 3;
const BATCH_BYTES = 2;

const FINGERPRINT_BYTES = 4;

export function endsInFingerprint(bytes: Uint8Array, { fingerprint }: Description): boolean {
  return bytes.subarray(-FINGERPRINT_BYTES).reduce((sum, byte, i) => sum + byte * 256 ** i, 0) === fingerprint;
}

function instantiate(wasm: WebAssembly.Module): Exports {
  try {
    return new WebAssembly.Instance(wasm).exports as unknown as Exports;
  } catch (cause) {
    const code = cause instanceof RangeError ? 'out-of-memory' : 'wasm-unavailable';
    throw new WeftError(code, `can't start the model: ${messageOf(cause)}`, { cause });
  }
}

export class Machine {
  /** Where the elements of each input lie, and then those of each output. */
  readonly ports: TensorData[];
  /** A run is this many parts, between which it can pause. */
  readonly partCount: number;
  readonly #exports: Exports;
  readonly #bytes: Uint8Array;
  readonly #words: Int32Array;
  readonly #directory: number;
  readonly #description: Description;
  /** The weights that have been taken: their count, their last bytes, and how far into which batch they go. */
  #taken = 0;
  #tail = new Uint8Array();
  #batch = 0;
  #staged = 0;

  /** It can run once it has taken its weights. Meanwhile, the engine optimizes its kernels. */
  constructor(wasm: WebAssembly.Module, description: Description) {
    const exports = (this.#exports = instantiate(wasm));
    exports.warm(1);
    exports.listCalls(1);
    const { buffer } = exports.memory;
    this.#bytes = new Uint8Array(buffer);
    this.#words = new Int32Array(buffer);
    this.#directory = this.#word(0) / 4;
    this.#description = description;
    this.partCount = this.#word(this.#directory + PART_COUNT);
    const addresses = this.#rowAt(this.partCount + this.#word(this.#directory + BATCH_COUNT));
    this.ports = [...description.inputs, ...description.outputs].map(({ type, shape }, i) => {
      const length = (shape as number[]).reduce((a, b) => a * b, 1);
      return new ARRAYS[type](buffer, length && this.#word(addresses + i), length);
    });
  }

  /** Takes the next bytes of the weights, and returns whether it now has just those that were compiled with it. */
  takeWeights(chunk: Uint8Array): boolean {
    this.#taken += chunk.length;
    this.#tail = Uint8Array.of(...this.#tail.slice(-FINGERPRINT_BYTES), ...chunk.subarray(-FINGERPRINT_BYTES));
    for (; this.#batch < this.#word(this.#directory + BATCH_COUNT); this.#batch++, this.#staged = 0) {
      const row = this.#rowAt(this.partCount + this.#batch);
      const missing = this.#word(row + BATCH_BYTES) - this.#staged;
      this.#bytes.set(chunk.subarray(0, missing), this.#word(this.#directory + STAGING) + this.#staged);
      this.#staged += chunk.length;
      if (chunk.length < missing) break;
      chunk = chunk.subarray(missing);
      this.#exports.run(row * 4);
    }
    return this.#taken === this.#description.weightBytes && endsInFingerprint(this.#tail, this.#description);
  }

  runPart(part: number): void {
    const row = this.#rowAt(part);
    const guard = this.#word(row + GUARD);
    if (guard >= 0) this.#check(this.#description.guards[guard] as Guard, this.#word(row + GUARDED));
    this.#exports.run(row * 4);
  }

  #word(index: number): number {
    return this.#words[index] as number;
  }

  #rowAt(index: number): number {
    return this.#directory + HEAD_WORDS + index * ROW_WORDS;
  }

  // It reads an int64 as two words, since a BigInt would be garbage.
  #check({ type, count, range, message }: Guard, address: number): void {
    const words = this.#words;
    const size = ARRAYS[type].BYTES_PER_ELEMENT;
    for (let at = address; at < address + count * size; at += size) {
      const value = (size === 1 ? this.#bytes[at] : words[at >> 2]) as number;
      const isHuge = size === 8 && words[(at >> 2) + 1] !== value >> 31;
      if (range ? !isHuge && value >= range[0] && value <= range[1] : isHuge || value !== 0) continue;
      const shown = range ? new ARRAYS[type](words.buffer, at, 1)[0] : '';
      throw new WeftError('invalid-input', `${message[0]}${shown}${message[1]}`);
    }
  }
}
