import type * as common from 'onnxruntime-common';
import * as ort from 'weftnn/ort';

declare const theirs: {
  options: common.InferenceSession.SessionOptions;
  runOptions: common.InferenceSession.RunOptions;
  feeds: common.InferenceSession.FeedsType;
  fetches: common.InferenceSession.FetchesType;
  flags: common.Env.WebAssemblyFlags;
};

export const factory: common.InferenceSessionFactory = ort.InferenceSession;
export const constructor: common.TensorConstructor = ort.Tensor;
ort.env.wasm = theirs.flags;

const options: ort.InferenceSession.SessionOptions = {
  executionProviders: [{ name: 'webnn', deviceType: 'cpu' }, 'wasm'],
};
const session: ort.InferenceSession = await ort.InferenceSession.create('a.onnx', { ...options, ...theirs.options });
export const results: Record<string, ort.Tensor> = await session.run(theirs.feeds, theirs.fetches, theirs.runOptions);
export const ids: BigInt64Array = new ort.Tensor('int64', [1n], [1]).data;
export const floats: ort.TypedTensor<'float32'> = new ort.Tensor(new Float32Array(1));
// @ts-expect-error The array is of another type.
new ort.Tensor('int64', new Float32Array(1));

const device: GPUDevice = await ort.env.webgpu.device;
ort.env.webgpu.device = device;
const onGpu = ort.Tensor.fromGpuBuffer(device.createBuffer({ size: 4, usage: 128 }), { dims: [1], dataType: 'int32' });
export const buffer: GPUBuffer = onGpu.gpuBuffer;
export const integers: Int32Array = await onGpu.getData();
