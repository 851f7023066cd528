// The option `backends`.
import { throwIfAborted, unlessAborted } from '../base/abort.js';
import { WeftError, messageOf } from '../base/errors.js';
import type { Pace } from '../base/pauses.js';
import type { Address } from '../engine/bindings.js';
import type { Choice } from '../engine/gpu.js';
import type { Instance } from '../engine/instance.js';
import { hostGpu, isSoftware } from '../gpu/device.js';
import type { Runner } from '../model/runner.js';

type Backends = readonly string[] | 'auto' | undefined;

const MS_BEFORE_A_RUN = 8;

export const preferencesOf = (backends: Backends = ['CpuAcc', 'CpuRef']) =>
  backends === 'auto' ? ['GpuAcc', 'CpuAcc', 'CpuRef'] : backends;

export const wantsGpu = (backends: Backends) =>
  backends === 'auto' || (Array.isArray(backends) && backends.includes('GpuAcc'));

export const firstChoice = (backends: Backends): Choice => ({
  backends: [],
  backendsReason: undefined,
  isChoosing: backends === 'auto',
});

function passOverGpu(choice: Choice, cause: unknown): string {
  choice.isChoosing = false;
  return (choice.backendsReason = `the GPU can't be used: ${messageOf(cause)}`);
}

const connect = (instance: Instance) => instance.call((core) => instance.gpu.connect(core));

/** Loads a model that the core has created. One that is choosing starts on the CPU. */
export async function loadOnBackends(
  instance: Instance,
  model: Address,
  backends: Backends,
  choice: Choice,
  { pace, signal }: { pace: Pace; signal?: AbortSignal },
): Promise<void> {
  const { gpu } = instance;
  choice.backends = preferencesOf(backends).filter((id) => instance.backends.includes(id));
  // Choosing waits for no adapter. An app that gives its device may give that device's buffers at once.
  if (wantsGpu(backends) && !(choice.isChoosing && hostGpu() && !gpu.givenDevice)) {
    try {
      await unlessAborted(connect(instance), signal);
    } catch (cause) {
      throwIfAborted(signal);
      const reason = passOverGpu(choice, cause);
      if (choice.backends.length === 0) throw new WeftError('gpu-failed', reason, { cause });
    }
  }
  const usesGpu = wantsGpu(backends) && !choice.isChoosing && !choice.backendsReason;
  do await pace();
  while (instance.call((core) => (usesGpu ? gpu.bindings.loadMore(model) : core.loadMore(model, choice.isChoosing))));
  // A first run often follows in the same task.
  await pace(MS_BEFORE_A_RUN);
}

export async function startChoosing(instance: Instance, runner: Runner): Promise<void> {
  try {
    if (!instance.gpu.givenDevice) await connect(instance);
    if (isSoftware(runner.device ?? {})) throw new Error('its adapter is a software one');
    runner.call((_, model) => instance.gpu.bindings.startChoosing(model));
  } catch (cause) {
    passOverGpu(runner.choice, cause);
    if (runner.isUsable) runner.call((core, model) => core.dropRecipe(model));
  }
}
