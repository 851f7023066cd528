// What the compiler tells of a model. It stands at the top of the model's index.js, before the bundle of this folder.
import type { PortInfo } from '../../engine/reports.js';

/** Kernels can't fail, so these values are checked before the kernels that read them. */
export interface Guard {
  type: 'int32' | 'int64' | 'bool';
  count: number;
  /** The least and the greatest value. Without it, any but 0 will do. */
  range?: [number, number];
  /** With a range, the value goes between the two. */
  message: [string, string];
}

export interface Description {
  inputs: PortInfo[];
  outputs: PortInfo[];
  /** Pairs of an input and the output that becomes it. */
  state: [string, string][];
  guards: Guard[];
  /** For each kind of host, the name of its module. */
  modules: Record<string, string>;
  /** Two modules, with relaxed SIMD and without. */
  probes: [number[], number[]];
  /** It also ends the weights, and is in a section of each module. */
  fingerprint: number;
  weightBytes: number;
}

/** A model's code for one host, and its weights. Both can be posted to a worker or a worklet. */
export interface Parts {
  wasm: WebAssembly.Module;
  weights: ArrayBuffer | ArrayBufferView;
}

export const WEIGHTS_FILE = 'weights.bin';
