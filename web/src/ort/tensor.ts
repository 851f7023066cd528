/* eslint-disable @typescript-eslint/no-namespace -- Programs name onnxruntime's types as `Tensor.Type`. */
import { type GpuBuffer, type TensorHandle, WeftError } from '../index.js';
import { isGpuBuffer } from '../tensors/gpu-types.js';
import { ARRAYS as CORE_ARRAYS, type TensorArrays, typeOfArray } from '../tensors/tensor.js';
import { invalid, isObject, unsupported } from './errors.js';
import { type Version, dropVersion, readVersion, volume } from './kept.js';

const ARRAYS = { ...CORE_ARRAYS, int4: Uint8Array, uint4: Uint8Array };

export declare namespace Tensor {
  /** Where the host has Float16Array, float16 is held in that. */
  type DataTypeMap = TensorArrays & { int4: Int8Array; uint4: Uint8Array; string: string[] };
  type Type = keyof DataTypeMap;
  type DataType = DataTypeMap[Type];
  type DataLocation = 'none' | 'cpu' | 'cpu-pinned' | 'texture' | 'gpu-buffer' | 'ml-tensor';
}

export interface TypedTensor<T extends Tensor.Type> {
  readonly type: T;
  readonly data: Tensor.DataTypeMap[T];
  readonly dims: readonly number[];
  readonly size: number;
  readonly location: Tensor.DataLocation;
  getData(releaseData?: boolean): Promise<Tensor.DataTypeMap[T]>;
  /** Shares the data. */
  reshape(dims: readonly number[]): TypedTensor<T>;
  /** Optional, but the garbage collector can't see how much of the GPU's memory a tensor holds. */
  dispose(): void;
  readonly gpuBuffer: GpuBuffer;
  /** The rest throw. */
  readonly texture: never;
  readonly mlTensor: never;
  toDataURL(options?: unknown): never;
  toImageData(options?: unknown): never;
}
export type Tensor = TypedTensor<Tensor.Type>;
export type OnnxValue = Tensor;

/** What is read of an input, so that onnxruntime-common's tensors serve too. */
export type TensorFields = Pick<Tensor, 'type' | 'data' | 'dims'> & Partial<Pick<Tensor, 'location' | 'gpuBuffer'>>;

export const isTensor = (value: unknown): value is TensorFields =>
  isObject(value) && 'dims' in value && 'type' in value;

type Dims = readonly number[];
type Items = readonly number[] | readonly bigint[] | readonly boolean[] | readonly string[];
type PlainType = Exclude<Tensor.Type, 'bool' | 'float16' | 'int4' | 'uint4' | 'string'>;
type TypeOf<Data> = { [T in PlainType]: Data extends Tensor.DataTypeMap[T] ? T : never }[PlainType];

interface GpuBufferOptions<T extends Tensor.Type> {
  dims: Dims;
  /** 'float32' by default. */
  dataType?: T;
  download?(this: void): Promise<Tensor.DataTypeMap[T]>;
  dispose?(this: void): void;
}

/** What a tensor has on the GPU. It is all closures, which work behind a framework's reactive proxy. */
export interface GpuData {
  buffer: () => GpuBuffer;
  download: (() => Promise<unknown>) | undefined;
  dispose: (() => void) | undefined;
  /** The handle that stands for it in that session, if there is one. */
  handleIn?: (session: object) => TensorHandle | undefined;
}

export interface TensorConstructor {
  new <T extends Tensor.Type>(type: T, data: Tensor.DataTypeMap[T] | Items, dims?: Dims): TypedTensor<T>;
  new (type: 'uint8', data: Uint8ClampedArray, dims?: Dims): TypedTensor<'uint8'>;
  new <Data extends Tensor.DataTypeMap[PlainType]>(data: Data, dims?: Dims): TypedTensor<TypeOf<Data>>;
  new (data: Uint8ClampedArray, dims?: Dims): TypedTensor<'uint8'>;
  new (data: readonly string[], dims?: Dims): TypedTensor<'string'>;
  new (data: readonly boolean[], dims?: Dims): TypedTensor<'bool'>;
  new (data: Tensor.DataType, dims?: Dims): Tensor;
  fromPinnedBuffer<T extends Tensor.Type>(type: T, data: Tensor.DataTypeMap[T], dims?: Dims): TypedTensor<T>;
  fromGpuBuffer<T extends Tensor.Type = 'float32'>(buffer: GpuBuffer, options: GpuBufferOptions<T>): TypedTensor<T>;
  /** The rest throw. */
  fromImage(image: unknown, options?: unknown): never;
  fromTexture(texture: unknown, options?: unknown): never;
  fromMLTensor(tensor: unknown, options?: unknown): never;
}

/** By name, since an array from another realm fails `instanceof`. */
const kindOf = (data: unknown) => (ArrayBuffer.isView(data) ? (data as Uint8Array)[Symbol.toStringTag] : '') as string;

function typeOf(data: unknown): Tensor.Type {
  const first = Array.isArray(data) ? typeof data[0] : undefined;
  const type = first === 'string' ? first : first === 'boolean' ? 'bool' : typeOfArray(data);
  if (!type) throw invalid("a tensor's type doesn't follow from this data: give it first");
  return type;
}

function toData(type: Tensor.Type, data: unknown): ArrayLike<unknown> {
  if (type === 'string' && Array.isArray(data)) return data as string[];
  if (!Object.hasOwn(ARRAYS, type)) throw invalid(`a tensor of this data can't have the type '${type}'`);
  const { Float16Array } = globalThis as { Float16Array?: Float32ArrayConstructor };
  const Elements = (type === 'float16' && Float16Array) || (ARRAYS[type as 'float32'] as Float32ArrayConstructor);
  const kind = kindOf(data);
  if (kind === Elements.name || (type === 'int4' && kind === 'Int8Array')) return data as Float32Array;
  if ((type === 'float16' && kind === 'Uint16Array') || (type === 'uint8' && kind === 'Uint8ClampedArray')) {
    const { buffer, byteOffset, length } = data as Uint16Array;
    return new Elements(buffer, byteOffset, length);
  }
  const holdsBits = type.endsWith('int4') || (type === 'float16' && !Float16Array);
  if (!Array.isArray(data) || holdsBits) throw invalid(`the data of a ${type} tensor must be a ${Elements.name}`);
  return new Elements(type.endsWith('int64') ? (data.map(BigInt) as never[]) : (data as number[]));
}

function sizeOf(dims: Dims): number {
  if (!Array.isArray(dims) || !dims.every((size) => Number.isSafeInteger(size) && size >= 0)) {
    throw invalid("a tensor's dims must be an array of whole numbers from 0 up");
  }
  return volume(dims as Dims);
}

const badState = (problem: string) => new WeftError('invalid-state', problem);
const noOthers = () => unsupported("WebGL's textures and WebNN's tensors", "use the location 'gpu-buffer'");
const noImages = () => unsupported("onnxruntime's image conversions", 'use weftnn/image');

class AnyTensor {
  readonly type: Tensor.Type;
  dims: Dims;
  readonly size: number;
  location: Tensor.DataLocation = 'cpu';
  /** onnxruntime's name for it, by which programs read a tensor that was posted from a worker. */
  cpuData: ArrayLike<unknown> | undefined;
  declare gpuData: GpuData | undefined;

  constructor(...args: unknown[]) {
    const [type, data, dims] = (typeof args[0] === 'string' ? args : [typeOf(args[0]), ...args]) as [
      Tensor.Type,
      unknown,
      Dims?,
    ];
    this.type = type;
    const { length } = (this.cpuData = toData(type, data));
    this.dims = dims ?? [length];
    this.size = sizeOf(this.dims);
    if (length !== this.size && !(type.endsWith('int4') && length === Math.ceil(this.size / 2))) {
      throw invalid(`a tensor has the dims [${this.dims.join(', ')}], of ${this.size} elements, but holds ${length}`);
    }
  }

  get data() {
    if (!this.cpuData) throw badState(`the tensor is ${this.gpuData ? 'on the GPU: use getData()' : 'disposed'}`);
    return this.cpuData;
  }

  get gpuBuffer() {
    if (!this.gpuData) throw badState(`the tensor is ${this.location === 'none' ? 'disposed' : 'not on the GPU'}`);
    return this.gpuData.buffer();
  }

  async getData(releaseData = false) {
    const { gpuData } = this;
    if (this.location !== 'gpu-buffer') return this.data;
    if (!gpuData?.download) throw badState("the tensor was made without the option 'download'");
    const data = toData(this.type, await gpuData.download());
    // It may have been disposed, or downloaded by another call, meanwhile.
    if (this.location !== 'gpu-buffer') return this.cpuData ?? data;
    if (releaseData) this.dispose();
    this.location = 'cpu';
    return (this.cpuData = data);
  }

  reshape(dims: Dims) {
    const { gpuData, type, location } = this;
    if (location !== 'gpu-buffer') return Object.assign(new AnyTensor(type, this.data, dims), { location });
    if (gpuData?.download ?? gpuData?.dispose) throw badState("a tensor that owns GPU memory can't be reshaped");
    if (sizeOf(dims) !== this.size) throw invalid(`the dims [${dims.join(', ')}] don't hold ${this.size} elements`);
    return gpuTensor(type, dims, gpuData!);
  }

  dispose() {
    const { gpuData } = this;
    if (gpuData) this.gpuData = undefined;
    this.cpuData = undefined;
    this.location = 'none';
    gpuData?.dispose?.();
  }

  static fromGpuBuffer(buffer: GpuBuffer, options: GpuBufferOptions<Tensor.Type>) {
    const { dims, dataType = 'float32', download, dispose } = Object(options) as typeof options;
    if (!isGpuBuffer(buffer)) throw invalid('fromGpuBuffer takes a GPUBuffer');
    if (!Object.hasOwn(ARRAYS, dataType)) throw invalid(`a tensor on the GPU can't have the type '${dataType}'`);
    return gpuTensor(dataType, dims, { buffer: () => buffer, download, dispose });
  }

  static fromPinnedBuffer(...args: unknown[]) {
    return Object.assign(new AnyTensor(...args), { location: 'cpu-pinned' });
  }

  static {
    const refusal = (error: () => Error) => () => {
      throw error();
    };
    const [others, images] = [refusal(noOthers), refusal(noImages)];
    Object.assign(this, { fromImage: images, fromTexture: others, fromMLTensor: others });
    Object.defineProperties(this.prototype, {
      texture: { get: others },
      mlTensor: { get: others },
      toDataURL: { value: images },
      toImageData: { value: images },
    });
  }
}

export function gpuTensor(type: Tensor.Type, dims: Dims, gpuData: GpuData): Tensor {
  const fields = { type, dims, size: sizeOf(dims), location: 'gpu-buffer', gpuData };
  return Object.assign(Object.create(AnyTensor.prototype) as Tensor, fields);
}

export const gpuDataOf = (tensor: object) => (tensor as Partial<AnyTensor>).gpuData;

const versions = new WeakMap<object, Version>();

/** What a tensor stands for, as long as its data has been neither read nor replaced. */
export const versionOf = (tensor: object): Version | undefined => versions.get(tensor);

const KEPT = Symbol('kept');

/** An own, enumerable property, so that a tensor which is posted to a worker takes its data along. */
const DATA_ON_DEMAND: PropertyDescriptor & ThisType<AnyTensor & { [KEPT]: () => AnyTensor }> = {
  configurable: true,
  enumerable: true,
  get() {
    const tensor = this[KEPT]();
    return (tensor.cpuData = toData(tensor.type, readVersion(versions.get(tensor)!)));
  },
  set(value: unknown) {
    const tensor = this[KEPT]();
    dropVersion(versions.get(tensor)!);
    versions.delete(tensor);
    Object.defineProperty(tensor, 'cpuData', { value, writable: true });
  },
};

export function keptTensor(type: Tensor.Type, version: Version): Tensor {
  const tensor = Object.create(AnyTensor.prototype) as AnyTensor;
  const size = volume(version.shape);
  Object.assign(tensor, { type, dims: [...version.shape], size, location: 'cpu' });
  // A closure, since `this` may be a framework's reactive proxy.
  Object.defineProperty(tensor, KEPT, { value: () => tensor });
  versions.set(Object.defineProperty(tensor, 'cpuData', DATA_ON_DEMAND), version);
  return tensor as unknown as Tensor;
}

export const Tensor = AnyTensor as unknown as TensorConstructor;
