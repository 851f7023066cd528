import type { Address, Bindings } from '../engine/bindings.js';
import { WeftError, isRecord, wrongKind } from '../base/errors.js';
import type { DebugEvent } from '../engine/reports.js';
import { toTensor } from '../tensors/checks.js';
import { copyTensor } from '../tensors/copies.js';
import type { Inputs } from './signature.js';
import type { Runner } from './runner.js';

/** Two floats agree within absolute + relative * max(|expected|, its tensor's typical size). Others must be equal. */
export interface Tolerance {
  /** 0.0001 by default. */
  absolute?: number;
  /** 0.001 by default. */
  relative?: number;
}

/** Whether this value of the option `debug` reports anything. */
export const reportsTensors = (debug: unknown): boolean => (Array.isArray(debug) ? debug.length > 0 : debug === true);

export function checkDebugged(isDebugged: boolean): void {
  if (!isDebugged) throw new WeftError('invalid-state', "this needs a model loaded with the option 'debug'");
}

export function checkDebugCallback(callback: unknown, isDebugged: boolean): void {
  if (callback === null) return;
  if (typeof callback !== 'function') throw wrongKind('the callback', 'a function or null', callback);
  checkDebugged(isDebugged);
}

/** The tensors to compare with, as a list that the caller can't change while the run waits its turn. */
export function copyExpected(expected: unknown): Pick<DebugEvent, 'tensorName' | 'tensor'>[] {
  const events = isRecord(expected)
    ? Object.entries(expected).map(([tensorName, tensor]) => ({ tensorName, tensor }))
    : expected;
  if (!Array.isArray(events)) throw wrongKind('the expected tensors', 'a model, an array or an object', expected);
  return events.map((event: unknown) => {
    if (!isRecord(event)) throw wrongKind('an expected tensor', 'an object', event);
    const tensorName = event.tensorName as string;
    return { tensorName, tensor: copyTensor(toTensor(event.tensor, `the expected tensor '${tensorName}'`)) };
  });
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
