// How many threads a runtime gets, and the workers behind them.
import type { Address, KernelListener } from './bindings.js';
import { messageOf } from '../base/errors.js';
import { type WorkerLink, canStartWorkers, startWorker } from './link.js';
import { nodeModule } from '../base/node.js';
import {
  ALLOWED,
  type Briefing,
  GREETING,
  IS_ASLEEP,
  type KernelUpdate,
  type Kernels,
  MAX_THREADS,
  TAG,
  TAG_UNIT,
  rangeOf,
  viewBoard,
} from './thread-board.js';

/** Hosts count slow cores and both threads of a core too, and each worker costs memory and start-up time. */
const MOST_BY_DEFAULT = 4;
const START_TIMEOUT_MS = 3000;

export interface ThreadCount {
  readonly count: number;
  /** Why it is less than was asked for. */
  readonly reason?: string;
}

export const oneThread = (reason: string): ThreadCount => ({ count: 1, reason });

function countCores(): number {
  const host = globalThis as { navigator?: Partial<Navigator> };
  return nodeModule('node:os')?.availableParallelism() ?? host.navigator?.hardwareConcurrency ?? 1;
}

function planThreads(asked: number | undefined): ThreadCount {
  if (asked === 1) return { count: 1 };
  if (
    typeof SharedArrayBuffer !== 'function' ||
    (globalThis as Partial<typeof globalThis>).crossOriginIsolated === false
  ) {
    return oneThread('threads need shared memory, which a page has only if it is cross-origin isolated');
  }
  if (!canStartWorkers()) return oneThread("this host can't start workers");
  const cores = Math.min(countCores(), MAX_THREADS);
  const count = Math.min(asked ?? MOST_BY_DEFAULT, cores);
  return count < (asked ?? 1) ? { count, reason: `this host offers ${cores} core${cores > 1 ? 's' : ''}` } : { count };
}

/** One runtime's workers. It must not refer to the runtime, whose collection ends them. */
export class Threads implements KernelListener {
  #plan: ThreadCount;
  #workers: WorkerLink[] = [];
  /** Settles when every worker has answered, or all have been given up. */
  #started: Promise<unknown> | undefined;
  #giveUp: (() => void) | undefined;
  #board: Int32Array | undefined;
  #released: number[] = [];

  constructor(asked: number | undefined) {
    this.#plan = planThreads(asked);
  }

  get plan(): ThreadCount {
    return this.#plan;
  }

  /** Starts the workers, unless that has been done, and doesn't wait for them. */
  start(): void {
    if (this.#started || this.#plan.count === 1) return;
    this.#started = new Promise<void>((resolve) => {
      this.#giveUp = resolve;
      let missing = this.#plan.count - 1;
      try {
        while (this.#workers.length < missing) {
          const worker = startWorker(
            './kernel-worker.js',
            () => new Worker(new URL('./kernel-worker.js', import.meta.url), { type: 'module' }),
          );
          this.#workers.push(worker);
          worker.onFailure((problem) => {
            if (missing > 0) this.stop(`a worker failed to start: ${problem}`);
          });
          worker.listen(() => {
            if (--missing === 0) resolve();
          });
          worker.post(GREETING);
        }
      } catch (error) {
        this.stop(`a worker failed to start: ${messageOf(error)}`);
      }
    });
  }

  /** Waits for the workers, and the first time gives them the memory and the task loop. */
  async attach(memory: WebAssembly.Memory, board: Address, compileTaskLoop: () => void): Promise<void> {
    this.start();
    const timer = setTimeout(() => {
      this.stop(`a worker did not start within ${START_TIMEOUT_MS / 1000} seconds`);
    }, START_TIMEOUT_MS);
    await this.#started;
    clearTimeout(timer);
    if (this.#board || this.#plan.count === 1) return;
    try {
      this.#board = viewBoard(memory, board);
      for (const [i, worker] of this.#workers.entries())
        worker.post({ memory, board, thread: i + 1 } satisfies Briefing);
      compileTaskLoop();
    } catch (error) {
      this.stop(`the workers can't be given the memory: ${messageOf(error)}`);
    }
  }

  /** Sets how many threads the core may use, and returns the number that it replaces. */
  allow(count: number): number {
    if (!this.#board) return 1;
    const previous = this.#board[ALLOWED] as number;
    this.#board[ALLOWED] = count;
    return previous;
  }

  /** From now on there is one thread. */
  stop(reason: string): void {
    if (this.#plan.count === 1) return;
    this.#plan = oneThread(reason);
    this.allow(1);
    this.#recallWorkers();
    for (const worker of this.#workers.splice(0)) worker.end();
    this.#board = undefined;
    this.#giveUp?.();
  }

  addKernels(module: WebAssembly.Module, slots: number[]): void {
    this.#update({ module, slots });
  }

  releaseKernel(slot: number): void {
    if (!this.#board || this.#released.push(slot) > 1) return;
    queueMicrotask(() => {
      if (this.#released.length > 0) this.#update();
    });
  }

  #update(added?: Kernels): void {
    const tag = this.#recallWorkers();
    const released = this.#released.splice(0);
    if (tag === undefined) return;
    try {
      for (const worker of this.#workers) worker.post({ tag, released, added } satisfies KernelUpdate);
    } catch (error) {
      this.stop(`the workers can't be given the kernels: ${messageOf(error)}`);
    }
  }

  /** Starts a new generation, which sends every worker back to its event loop. Returns its tag. */
  #recallWorkers(): number | undefined {
    const board = this.#board;
    if (!board) return undefined;
    Atomics.add(board, rangeOf(0) + TAG, TAG_UNIT);
    for (let thread = 1; thread <= this.#workers.length; thread++) {
      if (Atomics.exchange(board, rangeOf(thread) + IS_ASLEEP, 0)) Atomics.notify(board, rangeOf(thread) + IS_ASLEEP);
    }
    return board[rangeOf(0) + TAG];
  }
}
