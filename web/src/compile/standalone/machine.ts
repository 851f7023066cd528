// An instance of a compiled module. core/ahead/variant.cpp is its other side.
import { WeftError, messageOf, wrongKind } from '../../base/errors.js';
import { ARRAYS, type TensorData } from '../../tensors/tensor.js';
import type { Description, Guard, Parts } from './description.js';

interface Exports {
  memory: WebAssembly.Memory;
  /** Like any kernel, it does nothing if its argument is 0. */
  listCalls(on: 1): void;
  /** Makes the calls of the row at this address. */
  run(row: number): void;
}

// The memory's first word points at the directory: a head, a row for each part of a run, a row for each batch of
// weights, and the address of each input and output. A row starts with the calls that it stands for.
const HEAD_WORDS = 3;
const ROW_WORDS = 4;
const GUARD = 2;
const GUARDED = 3;
const BATCH_BYTES = 2;

const FINGERPRINT_BYTES = 4;

function endsInFingerprint(bytes: Uint8Array, { fingerprint }: Description): boolean {
  const end = bytes.slice(-FINGERPRINT_BYTES);
  return end.reduce((sum, byte, i) => sum + byte * 256 ** i, 0) === fingerprint;
}

export const isOwnModule = endsInFingerprint;

export const areOwnWeights = (bytes: Uint8Array, description: Description) =>
  bytes.length === description.weightBytes && endsInFingerprint(bytes, description);

function checkParts({ wasm, weights }: Parts, description: Description): Uint8Array {
  if (!(wasm instanceof WebAssembly.Module)) throw wrongKind("the option 'wasm'", 'a WebAssembly.Module', wasm);
  if (!(weights?.byteLength >= 0)) throw wrongKind("the option 'weights'", 'bytes', weights);
  const bytes = ArrayBuffer.isView(weights)
    ? new Uint8Array(weights.buffer, weights.byteOffset, weights.byteLength)
    : new Uint8Array(weights);
  const [stamp = []] = WebAssembly.Module.customSections(wasm, 'weftnn');
  if (isOwnModule(new Uint8Array(stamp), description) && areOwnWeights(bytes, description)) return bytes;
  throw new WeftError('invalid-argument', 'the code or the weights were not compiled together with this script');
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
  readonly #firstRow: number;
  readonly #guards: Guard[];

  constructor(parts: Parts, description: Description) {
    const weights = checkParts(parts, description);
    const exports = (this.#exports = instantiate(parts.wasm));
    const { buffer } = exports.memory;
    const bytes = (this.#bytes = new Uint8Array(buffer));
    const words = (this.#words = new Int32Array(buffer));
    const directory = (words[0] as number) / 4;
    const [staging, partCount = 0, batchCount = 0] = words.subarray(directory);
    this.#firstRow = directory + HEAD_WORDS;
    this.partCount = partCount;
    this.#guards = description.guards;

    exports.listCalls(1);
    let row = this.#firstRow + partCount * ROW_WORDS;
    for (let batch = 0, done = 0; batch < batchCount; batch++, row += ROW_WORDS) {
      bytes.set(weights.subarray(done, (done += words[row + BATCH_BYTES] as number)), staging);
      exports.run(row * 4);
    }
    this.ports = [...description.inputs, ...description.outputs].map(({ type, shape }, i) => {
      const length = (shape as number[]).reduce((a, b) => a * b, 1);
      return new ARRAYS[type](buffer, length && words[row + i], length);
    });
  }

  runPart(part: number): void {
    const row = this.#firstRow + part * ROW_WORDS;
    const guard = this.#words[row + GUARD] as number;
    if (guard >= 0) this.#check(this.#guards[guard] as Guard, this.#words[row + GUARDED] as number);
    this.#exports.run(row * 4);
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
