// onnxruntime's options, as weftnn's. Those that only tune its speed or its log are let pass.
import type { Source, load } from '../index.js';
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
  /** Must be empty, or include 'wasm', 'cpu' or 'xnnpack'. */
  executionProviders?: readonly ExecutionProviderConfig[];
  externalData?: readonly ExternalDataFileType[];
  freeDimensionOverrides?: Readonly<Record<string, number>>;
  intraOpNumThreads?: number;
  /** These are refused, unless they ask for nothing. */
  preferredOutputLocation?: Tensor.DataLocation | Readonly<Record<string, Tensor.DataLocation>>;
  enableGraphCapture?: boolean;
  optimizedModelFilePath?: string;
  /** The rest have no effect. */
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

const CPU_PROVIDERS = ['wasm', 'cpu', 'xnnpack'];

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

function checkProviders(providers: readonly ExecutionProviderConfig[]): void {
  if (!Array.isArray(providers)) throw invalid("the option 'executionProviders' must be an array");
  const names = providers.map((each: ExecutionProviderConfig) => (typeof each === 'string' ? each : each.name));
  if (names.length > 0 && !names.some((name) => CPU_PROVIDERS.includes(name))) {
    throw unsupported(`the execution provider ${names.join(' or ')}`, "it runs on the CPU, so add 'wasm' to the list");
  }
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

export function toLoadOptions(options: SessionOptions): Parameters<typeof load>[1] {
  checkCommon(options);
  const { preferredOutputLocation: location = 'cpu' } = options;
  checkProviders(options.executionProviders ?? []);
  for (const each of typeof location === 'string' ? [location] : Object.values(location)) {
    if (!each.startsWith('cpu')) throw unsupported(`outputs in the location '${each}'`, 'it runs on the CPU');
  }
  if (options.enableGraphCapture) throw unsupported("the option 'enableGraphCapture'", 'it runs on the CPU');
  if (options.optimizedModelFilePath) throw unsupported("the option 'optimizedModelFilePath'", 'see `weftnn convert`');
  for (const [name, size] of Object.entries(options.freeDimensionOverrides ?? {})) {
    if (!Number.isInteger(size) || size < 0) throw invalid(`the free dimension '${name}' can't have a size of ${size}`);
  }
  const { numThreads, proxy, simd } = env.wasm;
  return {
    threads: options.intraOpNumThreads || numThreads || undefined,
    relaxedSimd: simd !== false && simd !== 'fixed',
    worker: Boolean(proxy),
    ...env.weftnn,
    externalData: { ...env.weftnn.externalData, ...toExternalData(options.externalData ?? []) },
  };
}

/** The signal that stands for `terminate`. */
export function toSignal(options: RunOptions): AbortSignal | undefined {
  checkCommon(options);
  if (options.activeLoraAdapters?.length) throw unsupported('LoRA adapters');
  return options.terminate ? AbortSignal.abort() : undefined;
}
