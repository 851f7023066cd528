export type { Attribute, Attributes, CustomOperator } from './custom-operator.js';
export type { DebugEvent, Finding, Tolerance } from './debugging.js';
export { type ErrorCode, WeftError } from './errors.js';
export type * from './generated/layers.js';
export type { Graph, GraphLayer } from './graph.js';
export type { RuntimeOptions } from './instance.js';
export type * from './layer.js';
export { type WorkerLoadOptions, load } from './load.js';
export type * from './model.js';
export type { Network } from './network.js';
export type { ParseOptions, Progress } from './parse.js';
export type { LayerProfile, MemoryUse, Profile, ProfileOptions } from './profiling.js';
export { dequantize, quantize } from './quantization.js';
export { type LoadOptions, type Runtime, createRuntime } from './runtime.js';
export type { Source } from './source.js';
export type {
  DataType,
  Dimension,
  Quantization,
  Tensor,
  TensorData,
  TensorInfo,
  TensorInfoLike,
  TensorLike,
} from './tensor.js';
