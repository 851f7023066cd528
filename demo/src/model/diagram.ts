// A graph as the page draws it. The worker makes one of the model as written, and one as optimized.
import type { TensorInfo } from 'weftnn';

export type View = 'written' | 'optimized';
export type Family = 'port' | 'product' | 'pointwise' | 'reduction' | 'movement' | 'control';

/** What the debug callback reports under this guid and slot. */
export interface TensorId {
  guid: number;
  slot: number;
  name: string;
}

/** One operator of the file, or one workload. */
export interface Block {
  /** The guid of one of its layers. */
  id: number;
  /** The key of the graph or subgraph that it is in. */
  scope: string;
  name: string;
  /** What the file calls its operator, where that is known, and otherwise the same as `work`. */
  title: string;
  /** What weftnn's layers do in it. */
  work: string;
  family: Family;
  /** The blocks that it reads. */
  sources: number[];
  /** Of its first output. */
  info?: TensorInfo;
  tensors: TensorId[];
  /** Its main layer's descriptor and weights, as text. */
  fields: [string, string][];
  subgraphs: string[];
  /** The blocks of the other view that do its work, or whose work it does. */
  counterparts: number[];
  /** Of a workload: the written block that its time is put down to. */
  home?: number;
  backend?: string;
}

export interface Scope {
  title: string;
  /** The If or Loop that holds it. */
  owner?: number;
}

export interface Diagram {
  blocks: Map<number, Block>;
  scopes: Map<string, Scope>;
}

export const MAIN_SCOPE = '';
