// The messages between a model in a worker and its stand-in. Each call gets any number of events, and then one reply.
// The model's facts come again before that reply if its backends have changed.
import { WeftError, isRecord, messageOf } from '../base/errors.js';
import type { Choice } from '../engine/gpu.js';
import type { RuntimeOptions } from '../engine/instance.js';
import type { Model } from '../model/model.js';
import type { LoadOptions } from '../loading/runtime.js';
import type { Handle } from '../tensors/handle.js';
import type { SentSource } from './sources.js';

export interface LoadRequest {
  source: SentSource;
  externalData: (readonly [string, SentSource])[];
  /** Those of the package's own files that the options give, by the options' names. */
  ownFiles: (readonly [string, SentSource | WebAssembly.Module])[];
  operatorsUrl: string | undefined;
  options: Pick<
    LoadOptions & RuntimeOptions,
    'backends' | 'debug' | 'inputShapes' | 'relaxedSimd' | 'signature' | 'state' | 'threads'
  >;
}

/** All that a model tells without waiting. */
export interface ModelFacts extends Choice, Pick<Model, 'inputs' | 'outputs' | 'state' | 'threads' | 'threadsReason'> {
  /** As text, which is quick to send. The page parses it only if it is asked for. */
  graph: string;
  dot: string;
  isDebugged: boolean;
}

export type RunMethod = 'run' | 'profile' | 'recordTensors' | 'findNonFinite' | 'findDifference';

export interface RunRequest {
  method: RunMethod;
  /** Those before the options. */
  args: unknown[];
  options: object;
  wantsDebugEvents: boolean;
}

/** A handle, by the number that the worker gave it. */
export interface SentHandle extends Pick<Handle, 'shape' | 'type'> {
  handle: number;
}

export type Request =
  | { load: LoadRequest }
  | { run: RunRequest }
  | { read: number }
  | { free: number }
  | { resetState: true }
  | { abort: true };
export type Reply = { event: unknown } | { value: unknown } | { failure: SentError } | { facts: ModelFacts };
export type Numbered<T> = T & { id: number };

/** Cloning would lose a WeftError's class and code. */
export type SentError = Pick<WeftError, 'code' | 'message' | 'unsupportedOperators'> | { thrown: unknown };

export function sendError(error: unknown): SentError {
  if (error instanceof WeftError) {
    return { code: error.code, message: error.message, unsupportedOperators: error.unsupportedOperators };
  }
  try {
    return { thrown: structuredClone(error) };
  } catch {
    return { thrown: new Error(messageOf(error)) };
  }
}

export function receiveError(error: SentError): unknown {
  return 'code' in error ? new WeftError(error.code, error.message, error) : error.thrown;
}

/** The same tensors by name, with those that are handles turned into their form for the other side. */
export function swapHandles<From, To>(
  tensors: object,
  isHandle: (tensor: object) => boolean,
  swap: (handle: From) => To,
): Record<string, unknown> {
  const entries = Object.entries(tensors) as [string, object][];
  return Object.fromEntries(entries.map(([name, tensor]) => [name, isHandle(tensor) ? swap(tensor as From) : tensor]));
}

export const isSentHandle = (tensor: object): boolean => 'handle' in tensor;

/** The buffers of all the arrays in a value, which nothing else may be using. */
export function buffersIn(value: unknown): ArrayBuffer[] {
  if (ArrayBuffer.isView(value)) return [value.buffer as ArrayBuffer];
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(buffersIn) : [];
}
