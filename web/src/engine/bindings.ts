// What the C++ in wasm/ exports, and what it asks of its host.
import type { CustomOperator } from './custom-operator.js';
import type { ErrorCode } from '../base/errors.js';
import type { Graph } from './graph.js';
import type { DebugEvent, Finding, PortInfo, Profile } from './reports.js';
import type { OwnBytes, Tensor, TensorData, TensorInfo } from '../tensors/tensor.js';

/** Of a C++ object. */
export type Address = number;

// Two values of Progress in core/backends/backend.h.
export const DONE = 0;
export const WAITING = 2;

export interface ModelDescription {
  inputs: PortInfo[];
  outputs: PortInfo[];
  /** The names of an input and of its output. */
  state: [string, string][];
  records: Address;
  maxRank: number;
}

export interface SlotAddress {
  layer: Address;
  index: number;
}

export interface LayerRequest {
  type: string;
  descriptor: unknown;
  inputs: (SlotAddress | { constant: unknown } | null)[];
  name: string;
  /** For an Input layer. */
  info?: unknown;
}

export interface LayerDescription {
  guid: number;
  name: string;
  type: string;
  isAuxiliary: boolean;
  inputCount: number;
  outputCount: number;
}

/** Converts the fields of a descriptor that are not plain values. */
export interface DescriptorCodec {
  addressOfNetwork(value: unknown, what: string): Address;
  adoptNetwork(address: Address): unknown;
  adaptOperator(value: unknown, owner: string): CustomOperator;
}

export interface Host {
  raise(code: ErrorCode, message: string, unsupportedOperators: string[] | undefined): never;
  describe(value: unknown): string;
  isInt64(value: unknown): boolean;
  isList(value: unknown): boolean;
  isRecord(value: unknown): boolean;
  toTensor(value: unknown, what: string): Tensor;
  read(info: TensorInfo, address: Address, byteCount: number): Tensor;
  write(data: TensorData, address: Address): void;
}

/** Told of every change to the generated functions in the core's table. */
export interface KernelListener {
  addKernels(module: WebAssembly.Module, slots: number[]): void;
  releaseKernel(slot: number): void;
}

export interface Bindings {
  host: Host;
  kernelListener?: KernelListener;
  module: WebAssembly.Module;
  /** Among them is what a side module shares with the core, by the names that it imports. */
  exports: WebAssembly.Exports;
  // These three must be in EXPORTED_RUNTIME_METHODS in wasm/CMakeLists.txt.
  wasmMemory: WebAssembly.Memory;
  stackSave(): number;
  stackRestore(top: number): void;
  _malloc(bytes: number): Address;

  startRuntime(allowRelaxedSimd: boolean, hasSharedMemory: boolean, threads: number): string[];
  getTaskBoard(): Address;
  compileTaskLoop(): void;
  isSmall(model: Address): boolean;
  createModel(
    network: Address,
    consume: boolean,
    backends: unknown,
    debug: unknown,
    state: unknown,
    choice: object,
  ): Address;
  loadMore(model: Address, keepsRecipe: boolean): boolean;
  dropRecipe(model: Address): void;
  unloadNetwork(model: Address): void;
  describeModel(model: Address): ModelDescription;
  modelToJson(model: Address): string;
  modelToDot(model: Address): string;

  _WeftStartRun(model: Address): void;
  _WeftAdvanceRun(model: Address, work: number): number;
  _WeftTakeOutput(model: Address, index: number): Address;
  _WeftFinishRun(model: Address, advancesState: boolean): void;
  _WeftFreeTensor(tensor: Address): void;
  /** Undefined if it lies on the GPU. */
  readTensor(tensor: Address): Tensor | undefined;
  resetState(model: Address): void;

  enableProfiling(model: Address, enabled: boolean): void;
  keepProfile(model: Address): void;
  meanProfile(model: Address): Profile;

  createReceiver(): Address;
  deleteReceiver(receiver: Address): void;
  /** The index is -1 for the model's own file, and otherwise into what `endModelFile` gave. */
  beginFile(receiver: Address, index: number, size: number, isSizeSure: boolean): void;
  appendToFile(receiver: Address, bytes: Uint8Array, size: number): void;
  /** Returns the locations of the model's external data. */
  endModelFile(receiver: Address): string[];
  parse(
    receiver: Address,
    customOperators: Record<string, CustomOperator>,
    choices: { signature: string | undefined; inputShapes: object; exposesVariables: boolean },
  ): Address;

  createNetwork(): Address;
  deleteNetwork(network: Address): void;
  addLayer(network: Address, request: LayerRequest, codec: DescriptorCodec): Address;
  removeLayer(network: Address, layer: Address): void;
  listLayers(network: Address): Address[];
  checkNetwork(network: Address): void;
  serialize(network: Address): OwnBytes;
  networkToJson(network: Address): Graph;
  networkToDot(network: Address): string;

  describeLayer(layer: Address): LayerDescription;
  setLayerName(layer: Address, name: string): void;
  getDescriptor(layer: Address, codec: DescriptorCodec): unknown;
  updateDescriptor(network: Address, layer: Address, fields: unknown, codec: DescriptorCodec): void;
  checkInputSlot(network: Address, layer: Address, index: number): void;
  checkOutputSlot(layer: Address, index: number): void;
  connect(network: Address, from: Address, output: number, to: Address, input: number): void;
  disconnect(network: Address, layer: Address, input: number): void;
  moveConnections(network: Address, from: Address, output: number, to: Address, otherOutput: number): void;
  getSource(layer: Address, input: number): SlotAddress | undefined;
  getReaders(layer: Address, output: number): SlotAddress[];
  getSlotName(layer: Address, output: number): string;
  setSlotName(layer: Address, output: number, name: string): void;
  setTensorInfo(network: Address, layer: Address, output: number, info: unknown): void;
  getTensorInfo(network: Address, layer: Address, output: number): TensorInfo;

  setDebugCallback(model: Address, callback: ((event: DebugEvent) => void) | undefined): void;
  watch(model: Address, watcher: ((event: DebugEvent) => void) | undefined): void;
  searchForNonFinite(model: Address): void;
  searchForDifference(model: Address, expected: unknown, absolute: unknown, relative: unknown): void;
  getFinding(model: Address): Finding | undefined;
}
