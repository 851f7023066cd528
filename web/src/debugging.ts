import type { Address, Bindings } from './bindings.js';
import { isRecord, wrongKind } from './errors.js';
import type { Inputs, Model } from './model.js';
import type { Runner } from './runner.js';
import type { Tensor } from './tensor.js';

export interface DebugEvent {
  layerGuid: number;
  layerName: string;
  slotIndex: number;
  /** The output slot's name; or else the layer's, followed by `:1` and so on after its first output. */
  tensorName: string;
  /** A copy, which may be kept. */
  tensor: Tensor;
}

export interface Finding extends DebugEvent {
  /** The first element at fault, in `tensor.data`. Undefined if the fault is in the shape or the type. */
  index: number | undefined;
  /** A sentence for people. */
  message: string;
}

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

/** By a member, since a model in a worker has another class. */
export function isModel(value: unknown): value is Model {
  return isRecord(value) && typeof value.recordTensors === 'function';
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
