// The option --backend.
import { hostGpu } from '../gpu/device.js';
import { type LoadOptions, type Model, WeftError } from '../index.js';
import { type Flags, UsageError } from './command.js';
import { importOptional } from './optional.js';

const NAMES = ['GpuAcc', 'CpuAcc', 'CpuRef', 'auto'];

export function backendIn({ backend = 'CpuAcc' }: Flags): string {
  const name = NAMES.find((each) => each.toLowerCase() === backend.toLowerCase());
  if (!name) throw new UsageError(`--backend must be one of ${NAMES.join(', ')}, but is '${backend}'`);
  return name;
}

/** The option `backends`, once the host has what they need. Node has no WebGPU of its own. */
export async function prepareBackends(flags: Flags): Promise<LoadOptions['backends']> {
  const name = backendIn(flags);
  if (!name.startsWith('Cpu') && !hostGpu()) {
    const dawn = await importOptional<{ create(options: string[]): GPU }>('webgpu', `--backend ${name}`);
    Object.assign((globalThis.navigator ??= {} as Navigator), { gpu: dawn.create([]) });
  }
  return name === 'auto' ? name : NAMES.slice(NAMES.indexOf(name), -1);
}

/** The CPU's results and times must not pass for the GPU's. A model can leave the GPU at its load, or in any run. */
export function checkStillOnGpu({ backends, backendsReason }: Model, flags: Flags): void {
  if (backendIn(flags) === 'GpuAcc' && !backends.includes('GpuAcc'))
    throw new WeftError('gpu-failed', backendsReason ?? 'the model has left the GPU');
}
