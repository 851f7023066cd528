export const TIMESTAMPS = 'timestamp-query';
/** In the order of Vendor in core/backends/gpu/host.h. */
export const VENDORS = ['nvidia', 'amd', 'apple', 'arm', 'qualcomm'];

export const hostGpu = () => (globalThis as { navigator?: Partial<Navigator> }).navigator?.gpu;

const shared = new WeakMap<GPU, Promise<GPUDevice>>();

/** With timestamps for profiles, and the largest buffers. */
export function deviceOf(adapter: GPUAdapter | null): Promise<GPUDevice> {
  if (!adapter) throw new Error('navigator.gpu has no adapter');
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  return adapter.requestDevice({
    requiredFeatures: adapter.features.has(TIMESTAMPS) ? [TIMESTAMPS] : [],
    requiredLimits: { maxBufferSize, maxStorageBufferBindingSize },
  });
}

/** The one that all runtimes share, until it is lost. */
export function sharedDevice(gpu: GPU): Promise<GPUDevice> {
  let device = shared.get(gpu);
  if (!device) {
    shared.set(gpu, (device = gpu.requestAdapter({ powerPreference: 'high-performance' }).then(deviceOf)));
    const forget = () => shared.delete(gpu);
    device.then(({ lost }) => lost).then(forget, forget);
  }
  return device;
}

/** Whether the processor does its work. Not every host says so in `isFallbackAdapter`. */
export function isSoftware({ adapterInfo: info }: Partial<GPUDevice>): boolean {
  const names = [info?.architecture, info?.device, info?.description].join();
  return info?.isFallbackAdapter === true || /software|swiftshader|llvmpipe|\bwarp\b|basic render/i.test(names);
}
