// The option `backends`.
import { throwIfAborted, unlessAborted } from '../base/abort.js';
import { WeftError, messageOf } from '../base/errors.js';
import type { Pace } from '../base/pauses.js';
import type { Address } from '../engine/bindings.js';
import type { Choice } from '../engine/gpu.js';
import type { Instance } from '../engine/instance.js';

type Backends = readonly string[] | 'auto' | undefined;

export const preferencesOf = (backends: Backends = ['CpuAcc', 'CpuRef']) =>
  backends === 'auto' ? ['GpuAcc', 'CpuAcc', 'CpuRef'] : backends;

export const wantsGpu = (backends: Backends) =>
  backends === 'auto' || (Array.isArray(backends) && backends.includes('GpuAcc'));

/** Loads a model that the core has created. */
export async function loadOnBackends(
  instance: Instance,
  model: Address,
  backends: Backends,
  { pace, signal }: { pace: Pace; signal?: AbortSignal },
): Promise<Choice> {
  const { gpu } = instance;
  const choice: Choice = {
    backends: preferencesOf(backends).filter((id) => instance.backends.includes(id)),
    backendsReason: undefined,
    isChoosing: false,
  };
  if (wantsGpu(backends)) {
    try {
      await unlessAborted(
        instance.call((core) => gpu.connect(core)),
        signal,
      );
    } catch (cause) {
      throwIfAborted(signal);
      choice.backendsReason = `the GPU can't be used: ${messageOf(cause)}`;
      if (choice.backends.length === 0) throw new WeftError('gpu-failed', choice.backendsReason, { cause });
    }
    if (!choice.backendsReason) {
      instance.call(() => gpu.bindings.load(model));
      choice.backends = preferencesOf(backends);
      return choice;
    }
  }
  do await pace();
  while (instance.call((core) => core.loadMore(model)));
  return choice;
}
