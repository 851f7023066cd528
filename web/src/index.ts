/// <reference lib="esnext.disposable" preserve="true" />
export type { Attribute, Attributes, CustomOperator } from './engine/custom-operator.js';
export type { DebugEvent, Finding, LayerProfile, MemoryUse, PortInfo, Profile } from './engine/reports.js';
export type { Tolerance } from './model/debugging.js';
export { type ErrorCode, WeftError } from './base/errors.js';
export type * from './generated/descriptors.js';
export type * from './generated/layers.js';
export type { Graph, GraphLayer, TensorOrigin } from './engine/graph.js';
export type { GpuBuffer, GpuDevice, GpuTensor, GpuTensorLike } from './tensors/gpu-types.js';
export type { RuntimeOptions } from './engine/instance.js';
export type * from './network/layer.js';
export type { WorkerLoadOptions } from './remote/load.js';
export { load } from './load.js';
export type { Model, RunOptions } from './model/model.js';
export type { Inputs, OutputArrays, Results } from './model/signature.js';
export type { InputsOf, ModelTypes, ResultsOf } from './model/typing.js';
export type { Network } from './network/network.js';
export type { ParseOptions, Progress } from './loading/parse.js';
export type { ProfileOptions } from './model/profiling.js';
export type { TensorHandle } from './tensors/handle.js';
export { dequantize, quantize } from './tensors/quantization.js';
export { type LoadOptions, type Runtime, createRuntime } from './loading/runtime.js';
export type { Source } from './sources/source.js';
export type {
  DataType,
  Dimension,
  Quantization,
  ResultTensor,
  Tensor,
  TensorData,
  TensorInfo,
  TensorInfoLike,
  TensorLike,
} from './tensors/tensor.js';
