// Where a model is asked to run, and where it then does. Workers use this too.
import type { LoadOptions, Model } from 'weftnn';

export type Device = 'cpu' | 'gpu' | 'auto';

export const BACKENDS = {
  cpu: ['CpuAcc', 'CpuRef'],
  gpu: ['GpuAcc', 'CpuAcc', 'CpuRef'],
  auto: 'auto',
} satisfies Record<Device, LoadOptions['backends']>;

export interface Choice {
  device: 'cpu' | 'gpu';
  /** Why the GPU was passed over, or why auto chose as it did. */
  reason?: string;
  isChoosing?: boolean;
}

/** How long auto is given to choose, where nothing else would run the model again. */
export const CHOOSING_MS = 10_000;

export function choiceOf({ backends, backendsReason: reason, isChoosing }: Model): Choice {
  return { device: backends.includes('GpuAcc') ? 'gpu' : 'cpu', reason, isChoosing };
}

/** Auto needs a few runs, and some pauses between them in which the GPU can answer. */
export async function runUntilChosen(model: Model, run: () => Promise<unknown>): Promise<void> {
  for (const end = performance.now() + CHOOSING_MS; model.isChoosing && performance.now() < end;) {
    await run();
    await new Promise((resolve) => setTimeout(resolve));
  }
}

export function describeChoice({ device, reason, isChoosing }: Choice): string {
  if (isChoosing) return 'on the CPU, until it has tried the GPU';
  return `on the ${device.toUpperCase()}${reason ? ` (${reason})` : ''}`;
}
