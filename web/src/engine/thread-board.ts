// What the caller's thread and its workers say to each other.
import type { Address } from './bindings.js';

// The words of a TaskBoard in wasm/task_loop.h, and of each of its lanes.
export const UNFINISHED = 0;
export const ALLOWED = 1;
export const WORK = 2;
export const CLAIMS = 0;
export const TAG = 1;
export const IS_ASLEEP = 2;

export const TAG_UNIT = 1 << 16;
export const MAX_THREADS = 64;

/** The index of a lane's first word on the board. */
export const laneOf = (thread: number) => 32 * (1 + thread);

export const viewBoard = (memory: WebAssembly.Memory, address: Address) =>
  new Int32Array(memory.buffer, address, laneOf(MAX_THREADS));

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
