// What each of a channel's 256 levels becomes in a tensor. Looking that up does all the arithmetic at once.
import { type DataType, type TensorData, type TensorInfoLike, WeftError, quantize } from '../index.js';
import { check } from './checks.js';

export type PerChannel = number | readonly number[];

const INTEGERS = { uint8: Uint8Array, int8: Int8Array, uint16: Uint16Array, int16: Int16Array, int32: Int32Array };

function convert(values: number[], type: DataType): TensorData {
  if (type === 'float32') return Float32Array.from(values);
  if (type === 'float64') return Float64Array.from(values);
  const { Float16Array } = globalThis as { Float16Array?: Float32ArrayConstructor };
  if (type === 'float16' && Float16Array) return new Uint16Array(Float16Array.from(values).buffer);
  if (!Object.hasOwn(INTEGERS, type)) throw new WeftError('unsupported', `an image can't be made ${type} here`);
  const integers = new INTEGERS[type as keyof typeof INTEGERS](values);
  const fits = values.every((value, i) => value === integers[i]);
  check(fits, `the input is ${type} with no quantization, which can't hold (pixel - mean) * scale`);
  return integers;
}

function valueFor(name: string, given: PerChannel, channel: number, channels: number): number {
  const value = typeof given === 'number' ? given : given.length === channels ? given[channel] : undefined;
  check(Number.isFinite(value), `the option '${name}' must be a number, or one for each of ${channels} channels`);
  return value as number;
}

function makeLevels(info: Omit<TensorInfoLike, 'shape'>, channels: number, mean?: PerChannel, scale?: PerChannel) {
  const { type = 'float32', quantization } = info;
  // An 8-bit model's quantization nearly always spreads the pixels over its type's range.
  const isPlain = type.endsWith('int8') && mean === undefined && scale === undefined;
  const values = Array.from({ length: channels }, (_, channel) => {
    const offset = valueFor('mean', mean ?? (isPlain && type === 'int8' ? 128 : 0), channel, channels);
    const factor = valueFor('scale', scale ?? 1, channel, channels);
    return Array.from({ length: 256 }, (_, level) => (level - offset) * factor);
  }).flat();
  if (isPlain || !quantization) return convert(values, type);
  return quantize(values, { type, shape: [channels, 256], quantization: { ...quantization, axis: 0 } }).data;
}

let last: { key: string; levels: TensorData } | undefined;

/** 256 values for each channel in turn. The last are kept, since a video asks for the same with every frame. */
export function levelsFor(...[info, ...rest]: Parameters<typeof makeLevels>): TensorData {
  // As text, since JSON has one spelling for NaN and for a value that is left out.
  const key = JSON.stringify([info.type, info.quantization, rest, rest.map(String)]);
  if (last?.key !== key) last = { key, levels: makeLevels(info, ...rest) };
  return last.levels;
}
