// Watches WebGPU from outside, by wrapping its classes' methods. It runs in Node and in a page.

/** A NaN as float32 and as float16. */
const POISON = 0xff;

const COUNTED = {
  dispatches: ['GPUComputePassEncoder', 'dispatchWorkgroups'],
  submits: ['GPUQueue', 'submit'],
  readbacks: ['GPUBuffer', 'mapAsync'],
  buffers: ['GPUDevice', 'createBuffer'],
  bindGroups: ['GPUDevice', 'createBindGroup'],
  shaders: ['GPUDevice', 'createShaderModule'],
};

/** Calls `watch` with the object, the result and the arguments of each call to a method. */
function after(className, method, watch) {
  const { prototype } = globalThis[className];
  const original = prototype[method];
  prototype[method] = function (...args) {
    const result = original.apply(this, args);
    watch(this, result, ...args);
    return result;
  };
}

/** WebGPU clears a new buffer, which would hide a kernel that reads what nothing has written. */
function poisonNewBuffers() {
  const { writeBuffer } = GPUQueue.prototype;
  const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_DST;
  const poison = new Uint8Array(1 << 20).fill(POISON);
  after('GPUDevice', 'createBuffer', (device, buffer, { mappedAtCreation }) => {
    if ((buffer.usage & usage) !== usage || mappedAtCreation || buffer.size > device.limits.maxBufferSize) return;
    const size = buffer.size & ~3;
    for (let at = 0; at < size; at += poison.length)
      writeBuffer.call(device.queue, buffer, at, poison, 0, Math.min(poison.length, size - at));
  });
}

/** `onShader` gets each WGSL text. */
export function installSpy(onShader) {
  const totals = { readBytes: 0 };
  for (const [figure, [className, method]] of Object.entries(COUNTED)) {
    totals[figure] = 0;
    after(className, method, () => totals[figure]++);
  }
  after('GPUBuffer', 'mapAsync', (buffer, result, mode, offset = 0, size = buffer.size - offset) => {
    totals.readBytes += size;
  });
  after('GPUDevice', 'createShaderModule', (device, module, { code }) => onShader(code));
  poisonNewBuffers();

  const live = new Map();
  after('GPUDevice', 'createBuffer', (device, buffer) => live.set(buffer, device));
  after('GPUBuffer', 'destroy', (buffer) => live.delete(buffer));
  after('GPUDevice', 'destroy', (device) => live.forEach((owner, buffer) => owner === device && live.delete(buffer)));

  return {
    /** How much each figure grows while `action` runs. */
    async count(action) {
      const before = { ...totals };
      await action();
      return Object.fromEntries(Object.entries(totals).map(([figure, total]) => [figure, total - before[figure]]));
    },

    /** What has been created and not destroyed. */
    live: () => ({ buffers: live.size, bytes: [...live.keys()].reduce((sum, { size }) => sum + size, 0) }),
  };
}
