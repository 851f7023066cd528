// WebGPU's types where the user has them, and otherwise stand-ins, so that the package's types compile either way.
import type { DataType } from './tensor.js';

type Global<Name extends string, StandIn> =
  typeof globalThis extends Record<Name, { prototype: infer T }> ? T : StandIn;

/** A `GPUDevice`. */
export type GpuDevice = Global<'GPUDevice', { readonly lost: Promise<unknown> }>;
/** A `GPUBuffer`. */
export type GpuBuffer = Global<'GPUBuffer', { readonly size: number; readonly usage: number }>;

/** A tensor whose elements are dense at the start of a buffer. */
export interface GpuTensor {
  data: GpuBuffer;
  shape: number[];
  type: DataType;
}

/** The shape may be left out if the input's is fixed. */
export type GpuTensorLike = GpuBuffer | { data: GpuBuffer; shape?: readonly number[]; type?: DataType };

export const isGpuBuffer = (value: unknown): value is GpuBuffer =>
  (value as Partial<GPUBuffer> | undefined)?.mapAsync !== undefined;
