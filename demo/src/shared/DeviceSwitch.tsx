import { signal } from '@preact/signals';
import { Segments } from './controls.js';
import type { Device } from './device.js';

/** One choice for all the parts. */
export const device = signal<Device>('cpu');

/** Empty until the browser has answered, and undefined if there is a GPU. */
const lackOfGpu = signal<string | undefined>('');

async function findLackOfGpu(): Promise<string | undefined> {
  if (!isSecureContext) return 'WebGPU needs HTTPS.';
  if (!('gpu' in navigator)) return 'This browser lacks WebGPU.';
  return (await navigator.gpu.requestAdapter()) ? undefined : 'WebGPU finds no GPU here.';
}

void findLackOfGpu().then((lack) => (lackOfGpu.value = lack));

export function DeviceSwitch() {
  const lack = lackOfGpu.value;
  return (
    <div class="row">
      <Segments<Device>
        label="Run on"
        options={{ cpu: 'CPU', gpu: 'GPU', auto: 'Auto' }}
        disabled={lack === undefined ? [] : ['gpu', 'auto']}
        value={device.value}
        onChange={(chosen) => (device.value = chosen)}
      />
      {lack && <p class="note">{lack}</p>}
    </div>
  );
}
