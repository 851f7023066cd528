import type { LayerType } from '../generated/descriptors.js';
import type { TensorInfo } from '../tensors/tensor.js';

/** A network as plain data. */
export interface Graph {
  layers: GraphLayer[];
}

/** The tensor of the network as written whose values an optimized layer makes. */
export interface TensorOrigin {
  guid: number;
  slot: number;
  /** Whether they are in another layout or number format here. */
  isConverted: boolean;
}

export interface GraphLayer {
  guid: number;
  name: string;
  type: LayerType;
  isAuxiliary: boolean;
  /** If it makes the result of an operator in a TFLite, ONNX or Arm NN file: what the file calls that operator. */
  operator?: string;
  /** A subgraph is a Graph, a tensor is its info, and an infinite number is a string. */
  descriptor: Record<string, unknown>;
  /** Null where nothing is connected. */
  inputs: ({ guid: number; slot: number } | null)[];
  outputs: (TensorInfo & { name: string; origin?: TensorOrigin })[];
  /** Why its outputs could not be inferred. */
  error?: string;
  /** The rest are set once the network is optimized. */
  backend?: string;
  /** Layers with the same number are fused, and run as one. */
  workload?: number;
  /** Whether it does its workload's main work, so that a profile names the workload after it. */
  isMain?: boolean;
  /** The guids, in the network as written, of the layers whose work it does. */
  origins?: number[];
  /** The names of the layers that the optimizer folded into this one. */
  absorbed?: string[];
}
