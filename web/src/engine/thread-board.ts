// What the caller's thread and its workers say to each other.
import { RANGES, RANGE_WORDS, MAX_THREADS } from '../generated/task-board.js';
import type { Address } from './bindings.js';

export * from '../generated/task-board.js';

/** The index of a range's first word on the board. */
export const rangeOf = (thread: number) => RANGES + thread * RANGE_WORDS;

export const viewBoard = (memory: WebAssembly.Memory, address: Address) =>
  new Int32Array(memory.buffer, address, rangeOf(MAX_THREADS));

/**
 * A worker is ready once it has sent this back. It may not speak first: Chromium holds messages to a worker until a
 * later turn of the caller's event loop than that, and a loop of runs never lets it turn.
 */
export const GREETING = 'hello';

/** The message after the greeting. */
export interface Briefing {
  memory: WebAssembly.Memory;
  board: Address;
  thread: number;
}

/** Each later one: how the core's table has changed. */
export interface KernelUpdate {
  tag: number;
  released: number[];
  added?: Kernels;
}

export interface Kernels {
  module: WebAssembly.Module;
  /** Where each of its functions is in the table. */
  slots: number[];
}
