// WebGPU's types where the user has them, and otherwise stand-ins, so that the package's types compile either way.
type Global<Name extends string, StandIn> =
  typeof globalThis extends Record<Name, { prototype: infer T }> ? T : StandIn;

/** A `GPUDevice`. */
export type GpuDevice = Global<'GPUDevice', { readonly lost: Promise<unknown> }>;
/** A `GPUBuffer`. */
export type GpuBuffer = Global<'GPUBuffer', { readonly size: number; readonly usage: number }>;
