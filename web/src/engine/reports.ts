// What the core tells of a loaded model, as plain data.
import type { Tensor, TensorInfo } from '../tensors/tensor.js';

export interface PortInfo extends TensorInfo {
  /** Its key in a run's inputs or results: the binding id, if it has no name. */
  name: string;
  bindingId: number;
  /** A classifier's classes: one for each column of its scores, or for each index in its int64 label. */
  labels?: number[] | string[];
}

export interface DebugEvent {
  layerGuid: number;
  layerName: string;
  slotIndex: number;
  /** The output slot's name; or else the layer's, followed by `:1` and so on after its first output. */
  tensorName: string;
  /** A copy, which may be kept. */
  tensor: Tensor;
}

export interface Finding extends DebugEvent {
  /** The first element at fault, in `tensor.data`. Undefined if the fault is in the shape or the type. */
  index: number | undefined;
  /** A sentence for people. */
  message: string;
}

/** One workload: a layer, with all that was fused into it. */
export interface LayerProfile {
  name: string;
  type: string;
  backend: string;
  /** The names of the other layers whose work it did. */
  fused: string[];
  startMs: number;
  durationMs: number;
  multiplyAdds: number;
  /** Read and written, weights included. */
  bytes: number;
  /** Of its main layer, in the optimized graph. Names may be empty or repeat. */
  layerGuid: number;
}

export interface MemoryUse {
  /** The optimized graph's constants, before a backend repacks them. */
  weightBytes: number;
  /** The other tensors and the scratch memory, for these inputs. */
  workingBytes: number;
  /** The runtime's whole wasm memory. It never shrinks, so this is the peak so far, loading included. */
  heapBytes: number;
}

export interface Profile {
  layers: LayerProfile[];
  memory: MemoryUse;
  /** JSON that Perfetto and Chrome's performance panel open. */
  chromeTrace: string;
}
