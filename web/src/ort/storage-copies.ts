// onnxruntime binds a program's buffers to its shaders, so they need only the usage STORAGE. weftnn copies them, which
// needs COPY_SRC or COPY_DST. A buffer that lacks that goes by way of one that has it, with a shader to copy between them.
import { COPY_DST, COPY_SRC, STORAGE } from '../gpu/usage.js';
import { badRun } from './errors.js';

const SHADER = `
@group(0) @binding(0) var<storage> source: array<u32>;
@group(0) @binding(1) var<storage, read_write> copy: array<u32>;
@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
  for (var i = id.x; i < arrayLength(&source); i += 64 * groups.x) { copy[i] = source[i]; }
}`;
const MOST_GROUPS = 4096;

const pipelines = new WeakMap<GPUDevice, GPUComputePipeline>();

/** Submits at once, and resolves to WebGPU's objection if it has one. */
function copyByShader(device: GPUDevice, from: GPUBuffer, to: GPUBuffer, size: number): Promise<GPUError | null> {
  if (!pipelines.has(device)) {
    const compute = { module: device.createShaderModule({ code: SHADER }) };
    pipelines.set(device, device.createComputePipeline({ layout: 'auto', compute }));
  }
  const pipeline = pipelines.get(device)!;
  device.pushErrorScope('validation');
  const entries = [from, to].map((buffer, binding) => ({ binding, resource: { buffer, size } }));
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(Math.min(Math.ceil(size / 256), MOST_GROUPS));
  pass.end();
  device.queue.submit([encoder.finish()]);
  return device.popErrorScope().catch(() => null);
}

/** The stand-ins of one run. */
export class StandIns {
  readonly #buffers: GPUBuffer[] = [];
  /** Each gives a copy's outcome, once the run has ended. */
  readonly #copies: (() => Promise<GPUError | null>)[] = [];

  constructor(private readonly device: GPUDevice | undefined) {}

  /** The buffer for the model to read or to fill. What is wrong with it otherwise is left for the model to tell. */
  for(buffer: GPUBuffer, size: number, usage: typeof COPY_SRC | typeof COPY_DST): GPUBuffer {
    const { device } = this;
    if (!device || buffer.usage & usage || !(buffer.usage & STORAGE) || buffer.size < size) return buffer;
    const standIn = device.createBuffer({ size, usage: STORAGE | usage });
    this.#buffers.push(standIn);
    if (size === 0) return standIn;
    const copied = usage === COPY_SRC ? copyByShader(device, buffer, standIn, size) : undefined;
    this.#copies.push(() => copied ?? copyByShader(device, standIn, buffer, size));
    return standIn;
  }

  async finish(): Promise<void> {
    const error = (await Promise.all(this.#copies.map((copy) => copy()))).find(Boolean);
    if (error) throw badRun(`WebGPU has refused a tensor's buffer: ${error.message}`);
  }

  destroy(): void {
    for (const buffer of this.#buffers) buffer.destroy();
  }
}
