// Small networks, and devices that misbehave on request.
import { spy } from './lavapipe.mjs';
import { createRuntime } from 'weftnn';

export { spy };
export const ALL = ['GpuAcc', 'CpuAcc', 'CpuRef'];
export const CPU = ['CpuAcc', 'CpuRef'];

export const SIZE = 64;
export const ramp = (start = 0) => Float32Array.from({ length: SIZE }, (_, i) => start + i - 8);
/** What `doubling` gives. */
export const doubled = (x) => x.map((value) => Math.max(2 * value, 0));

function addDoubling(net) {
  const weights = Float32Array.from({ length: SIZE * SIZE }, (_, i) => (i % (SIZE + 1) === 0 ? 2 : 0));
  const x = net.addInputLayer(0, { shape: ['rows', SIZE] }, 'x');
  const product = net.addFullyConnectedLayer({}, [x, { data: weights, shape: [SIZE, SIZE] }], 'product');
  return net.addActivationLayer({ function: 'relu' }, product, 'relu');
}

/** y = relu(2x), for rows of SIZE. */
export function doubling(runtime) {
  const net = runtime.createNetwork();
  net.addOutputLayer(0, addDoubling(net), 'y');
  return net;
}

export const SUM_STATE = { before: 'after' };

/** y is the sum of relu(2x) over all runs, if it is loaded with SUM_STATE. */
export function summing(runtime) {
  const net = runtime.createNetwork();
  const term = addDoubling(net);
  const sum = net.addElementwiseBinaryLayer({}, [net.addInputLayer(1, { shape: [1, SIZE] }, 'before'), term], 'sum');
  net.addOutputLayer(0, sum, 'y');
  net.addOutputLayer(1, sum, 'after');
  return net;
}

export async function newDevice(t) {
  const device = await (await navigator.gpu.requestAdapter()).requestDevice();
  t.after(() => device.destroy());
  return device;
}

/** The same object, with some members replaced. The replacements can be changed later. */
export const patched = (real, replacements) =>
  new Proxy(real, {
    get(_, name) {
      if (name in replacements) return replacements[name];
      return typeof real[name] === 'function' ? real[name].bind(real) : real[name];
    },
  });

/** A runtime on a device of its own, whose members `patches` replaces. */
export async function runtimeOnDevice(t) {
  const device = await newDevice(t);
  const patches = Object.create(null);
  const runtime = await createRuntime({ gpu: patched(device, patches), threads: 1 });
  t.after(() => runtime.dispose());
  return { runtime, device, patches };
}

/** Replaces navigator.gpu for one test. */
export function useHostGpu(t, gpu) {
  const real = navigator.gpu;
  navigator.gpu = gpu;
  t.after(() => (navigator.gpu = real));
}

export function bufferWith(device, data, usage = GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST) {
  const buffer = device.createBuffer({ size: data.byteLength, usage });
  if (usage & GPUBufferUsage.COPY_DST) device.queue.writeBuffer(buffer, 0, data);
  return buffer;
}

export async function floatsIn(device, buffer) {
  const staging = device.createBuffer({ size: buffer.size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  const encoder = device.createCommandEncoder();
  encoder.copyBufferToBuffer(buffer, 0, staging, 0, buffer.size);
  device.queue.submit([encoder.finish()]);
  await staging.mapAsync(GPUMapMode.READ);
  const floats = new Float32Array(staging.getMappedRange().slice(0));
  staging.destroy();
  return floats;
}
