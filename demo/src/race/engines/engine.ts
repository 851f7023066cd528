import type { Results } from 'weftnn';

export interface ModelBytes {
  model: Uint8Array<ArrayBuffer>;
  /** External data, by file name. */
  data: Record<string, Uint8Array<ArrayBuffer>>;
}

export interface Session {
  /** The number that it says it uses, or else the number that it was given. */
  threads: number;
  /** From arrays to arrays, so that every engine pays for its own copies. */
  run(inputs: Results): Promise<Results>;
}

/** A runtime, called through its public API. Each is handed its wasm, so that no download falls in a timing. */
export interface Engine {
  /** The files that it needs to start: its wasm, and then any script that it would fetch by itself. */
  urls(threads: number): string[] | Promise<string[]>;
  start(wasm: ArrayBuffer, bytes: ModelBytes, threads: number): Promise<Session>;
}
