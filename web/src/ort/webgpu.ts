// env.webgpu: the device that all sessions share.
import { deviceOf, hostGpu } from '../gpu/device.js';
import { type GpuDevice, WeftError } from '../index.js';

export interface WebGpuFlags {
  /** These three choose the device, if they are set before it is first needed. */
  powerPreference?: 'low-power' | 'high-performance';
  forceFallbackAdapter?: boolean;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- A GPUAdapter, whose type a user may lack.
  adapter?: any;
  /** As in onnxruntime, it is no promise once the device is there, so programs may use it either way. */
  get device(): Promise<GpuDevice>;
  set device(value: GpuDevice);
  /** The rest have no effect. */
  profiling: Record<string, unknown>;
  profilingMode?: 'off' | 'default';
}

let device: GPUDevice | Promise<GPUDevice> | undefined;

async function requestDevice(): Promise<GPUDevice> {
  const { powerPreference = 'high-performance', forceFallbackAdapter = false } = webgpu;
  const given = webgpu.adapter as GPUAdapter | undefined;
  try {
    const adapter = given ?? (await hostGpu()?.requestAdapter({ powerPreference, forceFallbackAdapter }));
    if (adapter === undefined) throw new Error('this host has no navigator.gpu');
    const made = await deviceOf(adapter);
    webgpu.adapter = adapter;
    // An adapter gives only one device.
    void made.lost.then(() => {
      if (device === made) device = undefined;
      if (webgpu.adapter === adapter) webgpu.adapter = undefined;
    });
    return made;
  } catch (cause) {
    throw new WeftError('gpu-failed', `there is no GPU: ${(cause as Error).message}`, { cause });
  }
}

// Not enumerable, or copying or logging the settings would start the GPU.
export const webgpu = Object.defineProperty({ profiling: {} }, 'device', {
  get() {
    if (device) return device;
    const asked = (device = requestDevice());
    const settle = (outcome?: GPUDevice) => device === asked && (device = outcome);
    asked.then(settle, () => settle());
    return asked;
  },
  set: (value: GPUDevice) => (device = value),
}) as WebGpuFlags;
