/** Carries what a user's callback threw through the core, unchanged. */
export class CallbackFailure extends Error {}

/** Wraps a user's function for the core to call. */
export function asCallback<A extends unknown[], R>(callback: (...args: A) => R): (...args: A) => R {
  return (...args) => {
    try {
      return callback(...args);
    } catch (cause) {
      throw new CallbackFailure('a callback threw', { cause });
    }
  };
}

/** Keeps the callbacks that a network's or a model's C++ object refers to alive. */
export type KeptCallbacks = Set<object>;

/**
 * What the core holds stays reachable, and a user's function often refers to its own model, which would then never be
 * freed. So the core gets this stand-in, which works for as long as `kept` is reachable.
 */
export function lendWeakly<A extends unknown[], R>(callback: (...args: A) => R, kept: KeptCallbacks) {
  kept.add(callback);
  const reference = new WeakRef(callback);
  return (...args: A): R => (reference.deref() as typeof callback)(...args);
}

export function shareCallbacks(from: KeptCallbacks, to: KeptCallbacks): void {
  for (const callback of from) to.add(callback);
}
