import type { Address, Bindings } from '../engine/bindings.js';
import { wrongKind } from '../base/errors.js';
import type { Inputs } from './signature.js';
import type { Runner } from './runner.js';

/** Two floats agree if |actual - expected| <= absolute + relative * |expected|. Other types must be equal. */
export interface Tolerance {
  /** 0.0001 by default. */
  absolute?: number;
  /** 0.001 by default. */
  relative?: number;
}

export function checkDebugCallback(callback: unknown): void {
  if (callback !== null && typeof callback !== 'function')
    throw wrongKind('the callback', 'a function or null', callback);
}

/** Runs the model once, with what `begin` sets up in place of the user's debug callback. */
export async function runWatched<T>(
  runner: Runner,
  inputs: Inputs,
  signal: AbortSignal | undefined,
  begin: (core: Bindings, model: Address) => void,
  conclude: (core: Bindings, model: Address) => T,
): Promise<T> {
  return runner.schedule(inputs, signal, async (tensors) => {
    runner.call(begin);
    try {
      await runner.execute(tensors, signal);
      return runner.call(conclude);
    } finally {
      if (runner.isUsable) runner.call((core, model) => core.watch(model, undefined));
    }
  });
}
