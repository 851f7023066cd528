// What TypeScript can know of a model's inputs and outputs.
import type { GpuBuffer, GpuTensor, GpuTensorLike } from '../tensors/gpu-types.js';
import type { TensorHandle } from '../tensors/handle.js';
import type { DataType, ResultTensor, TensorLike } from '../tensors/tensor.js';

/** The data types of a model's inputs and outputs, by name. `weftnn inspect --types` prints them. */
export interface ModelTypes {
  inputs: Record<string, DataType>;
  outputs: Record<string, DataType>;
}

export type OutputName<Types extends ModelTypes> = keyof Types['outputs'] & string;

export type InputsOf<Types extends ModelTypes> = {
  readonly [Name in keyof Types['inputs']]: TensorLike | TensorHandle | GpuTensorLike;
};

/** The names in the option `outputs` that are given GPUBuffers. */
export type BufferName<Targets> = {
  [Name in keyof Targets & string]: Targets[Name] extends GpuBuffer ? Name : never;
}[keyof Targets & string];

/** `Kept` are the names in the option `keep`, and `InBuffers` those of the outputs that go to GPUBuffers. */
export type ResultsOf<Types extends ModelTypes, Kept extends string = never, InBuffers extends string = never> = {
  [Name in keyof Types['outputs'] as string extends Name ? Name : Exclude<Name, Kept | InBuffers>]: ResultTensor<
    Types['outputs'][Name]
  >;
} & Record<Kept, TensorHandle> &
  Record<InBuffers, GpuTensor>;
