import type { Results } from 'weftnn';
import type { Choice, Device } from '../../shared/device.js';

export interface ModelBytes {
  model: Uint8Array<ArrayBuffer>;
  /** External data, by file name. */
  data: Record<string, Uint8Array<ArrayBuffer>>;
}

export interface Settings {
  threads: number;
  /** Only weftnn is ever asked for auto. */
  device: Device;
}

export interface Session {
  /** The number that it says it uses, or else the number that it was given. */
  threads: number;
  /** From arrays to arrays, so that every engine pays for its own copies. */
  run(inputs: Results): Promise<Results>;
  /** Where it runs, once it has made up its mind. That may take some runs. */
  choose(inputs: Results): Choice | Promise<Choice>;
}

/** A runtime, called through its public API. Its files are fetched first, so that no download falls in a timing. */
export interface Engine {
  /** Its wasm, and then any other file that it needs to start. */
  urls(settings: Settings): string[] | Promise<string[]>;
  /** `files` has the bytes of each of those. */
  start(files: ArrayBuffer[], bytes: ModelBytes, settings: Settings): Promise<Session>;
}
