// onnxruntime's options, as weftnn's. Those that only tune its speed or its log are let pass.
import type { GpuDevice, LoadOptions, RuntimeOptions, Source } from '../index.js';
import { env } from './env.js';
import { invalid, isObject, unsupported } from './errors.js';
import type { Tensor } from './tensor.js';

export type ExternalDataFileType = string | { path: string; data: string | Blob | Uint8Array | ArrayBufferLike };

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- Only `any` admits both literals and interfaces.
export type ExecutionProviderConfig = string | { readonly name: string; readonly [option: string]: any };

interface CommonOptions {
  logSeverityLevel?: 0 | 1 | 2 | 3 | 4;
  logVerbosityLevel?: number;
  extra?: Record<string, unknown>;
}

export interface SessionOptions extends CommonOptions {
  /** Must be empty, or include 'webgpu', 'wasm', 'cpu' or 'xnnpack'. The first of those counts. */
  executionProviders?: readonly ExecutionProviderConfig[];
  externalData?: readonly ExternalDataFileType[];
  freeDimensionOverrides?: Readonly<Record<string, number>>;
  intraOpNumThreads?: number;
  /** 'gpu-buffer' goes with 'webgpu'. Where there is no GPU, results are on the CPU all the same. */
  preferredOutputLocation?: Tensor.DataLocation | Readonly<Record<string, Tensor.DataLocation>>;
  /** It is refused. */
  optimizedModelFilePath?: string;
  /** The rest have no effect. */
  enableGraphCapture?: boolean;
  interOpNumThreads?: number;
  graphOptimizationLevel?: 'disabled' | 'basic' | 'extended' | 'layout' | 'all';
  executionMode?: 'sequential' | 'parallel';
  enableCpuMemArena?: boolean;
  enableMemPattern?: boolean;
  enableProfiling?: boolean;
  profileFilePrefix?: string;
  logId?: string;
}

export interface RunOptions extends CommonOptions {
  terminate?: boolean;
  tag?: string;
  /** Must be empty. */
  activeLoraAdapters?: readonly unknown[];
}

const PROVIDERS = ['webgpu', 'wasm', 'cpu', 'xnnpack'];

/** The entries of `extra` that concern only memory and threads. */
const HARMLESS_EXTRA =
  /^(memory\.|session\.(disable_prepacking|use_(env_allocators|device_allocator_|ort_model_bytes_)|(intra|inter)_op))/;

function checkExtra(value: unknown, path: string[] = []): void {
  if (isObject(value)) for (const key in value) checkExtra(value[key], [...path, key]);
  else if (value !== undefined && !HARMLESS_EXTRA.test(path.join('.'))) {
    throw unsupported(`the option '${['extra', ...path].join('.')}'`);
  }
}

function checkCommon(options: CommonOptions): void {
  if (!isObject(options)) throw invalid('the options must be an object');
  checkExtra(options.extra);
}

interface Provider {
  name: string;
  device?: GpuDevice;
}

function chooseProvider(given: readonly ExecutionProviderConfig[]): Provider {
  if (!Array.isArray(given)) throw invalid("the option 'executionProviders' must be an array");
  const providers = given.map((each: ExecutionProviderConfig) => (typeof each === 'string' ? { name: each } : each));
  const chosen = given.length > 0 ? providers.find(({ name }) => PROVIDERS.includes(name)) : { name: 'wasm' };
  const names = providers.map(({ name }) => name).join(' or ');
  if (!chosen) throw unsupported(`the execution provider ${names}`, "add 'webgpu' or 'wasm' to the list");
  return chosen;
}

function checkLocations({ preferredOutputLocation: location = 'cpu' }: SessionOptions, provider: Provider): void {
  for (const each of typeof location === 'string' ? [location] : Object.values(location)) {
    if (each.startsWith('cpu') || (each === 'gpu-buffer' && provider.name === 'webgpu')) continue;
    throw unsupported(
      `outputs in the location '${each}'`,
      "there is 'cpu', and 'gpu-buffer' if 'webgpu' is the first provider",
    );
  }
}

/** Tells by its name whether an output is to stay on the GPU. */
export function toGpuWishes({ preferredOutputLocation: location }: SessionOptions): (name: string) => boolean {
  const copy = isObject(location) ? { ...location } : location;
  return (name) => (typeof copy === 'object' ? copy[name] : copy) === 'gpu-buffer';
}

/** A device can't be sent to a worker, which finds its own. Without one, a session runs on the CPU. */
async function toGpuOptions({ device }: Provider): Promise<LoadOptions & RuntimeOptions> {
  const backends = ['GpuAcc', 'CpuAcc', 'CpuRef'];
  if (env.wasm.proxy || env.weftnn.gpu) return { backends };
  const gpu = device ?? (await Promise.resolve(env.webgpu.device).catch(() => undefined));
  return gpu ? { backends, gpu } : {};
}

function toExternalData(files: readonly ExternalDataFileType[]): Record<string, Source> {
  const problem = "the option 'externalData' must be an array of URLs, paths or { path, data }";
  if (!Array.isArray(files)) throw invalid(problem);
  return Object.fromEntries(
    files.map((file: ExternalDataFileType): [string, Source] => {
      if (typeof file === 'string') return [file, file];
      if (typeof file?.path !== 'string') throw invalid(problem);
      return [file.path, file.data];
    }),
  );
}

type AllLoadOptions = LoadOptions & RuntimeOptions & { worker: boolean };

/** For the CPU it gives no promise, so that the model's bytes are still read at the call. */
export function toLoadOptions(options: SessionOptions): AllLoadOptions | Promise<AllLoadOptions> {
  checkCommon(options);
  const provider = chooseProvider(options.executionProviders ?? []);
  checkLocations(options, provider);
  if (options.optimizedModelFilePath) throw unsupported("the option 'optimizedModelFilePath'", 'see `weftnn convert`');
  for (const [name, size] of Object.entries(options.freeDimensionOverrides ?? {})) {
    if (!Number.isInteger(size) || size < 0) throw invalid(`the free dimension '${name}' can't have a size of ${size}`);
  }
  const { numThreads, proxy, simd } = env.wasm;
  const common = {
    threads: options.intraOpNumThreads || numThreads || undefined,
    relaxedSimd: simd !== false && simd !== 'fixed',
    worker: Boolean(proxy),
    ...env.weftnn,
    externalData: { ...env.weftnn.externalData, ...toExternalData(options.externalData ?? []) },
  };
  return provider.name === 'webgpu' ? toGpuOptions(provider).then((forGpu) => ({ ...forGpu, ...common })) : common;
}

/** The signal that stands for `terminate`. */
export function toSignal(options: RunOptions): AbortSignal | undefined {
  checkCommon(options);
  if (options.activeLoraAdapters?.length) throw unsupported('LoRA adapters');
  return options.terminate ? AbortSignal.abort() : undefined;
}
