import { WeftError, checkOptions, isRecord, wrongKind } from '../base/errors.js';
import { toTensor } from './checks.js';
import {
  ARRAYS,
  type Quantization,
  type ResultTensor,
  type Tensor,
  type TensorInfo,
  type TensorLike,
  isList,
} from './tensor.js';

/** The scale and zero point of each element of a tensor, by its position. */
function parametersOf(info: Readonly<TensorInfo>, shape: number[]): (position: number) => [number, number] {
  const { scales, zeroPoints, axis } = info.quantization as Quantization;
  if (scales.length > 1 && shape.at(axis) !== scales.length) {
    throw new WeftError('invalid-input', `${scales.length} scales don't fit axis ${axis} of [${shape.join(', ')}]`);
  }
  const run = shape.slice(axis).reduce((a, b) => a * b, 1) / scales.length;
  return (position) => {
    const channel = Math.floor(position / run) % scales.length;
    return [Math.fround(scales[channel] as number), zeroPoints[channel] as number];
  };
}

function requireQuantized(info: unknown): void {
  if (isRecord(info) && isRecord(info.quantization))
    return checkOptions(info.quantization, ['scales', 'zeroPoints', 'axis']);
  throw wrongKind('the info', "a quantized input's or output's, with its 'quantization'", info, 'invalid-argument');
}

function roundHalfToEven(value: number): number {
  return Math.abs(value % 1) === 0.5 ? 2 * Math.round(value / 2) : Math.round(value);
}

/** Converts floats for a quantized input, such as `model.inputs[0]`. What its type can't reach is clamped. */
export function quantize(values: TensorLike, info: Readonly<TensorInfo>): Tensor {
  requireQuantized(info);
  const floats = toTensor(isList(values) ? Float32Array.from(values as ArrayLike<number>) : values, 'the tensor', {
    ...info,
    type: 'float32',
  });
  const parametersAt = parametersOf(info, floats.shape);
  const data = new ARRAYS[info.type](floats.data.length) as Int32Array;
  const levels = 2 ** (8 * data.BYTES_PER_ELEMENT);
  const min = info.type.startsWith('u') ? 0 : -levels / 2;
  (floats.data as Float32Array).forEach((value, i) => {
    const [scale, zeroPoint] = parametersAt(i);
    const steps = roundHalfToEven(Math.fround(value / scale)) + zeroPoint;
    data[i] = steps >= min ? Math.min(steps, min + levels - 1) : min;
  });
  return { data, shape: [...floats.shape], type: info.type } as Tensor;
}

/** The floats that a quantized tensor stands for. A result needs its output's info, and a debug tensor has its own. */
export function dequantize(tensor: TensorLike, info: Readonly<TensorInfo> = tensor as Tensor): ResultTensor<'float32'> {
  requireQuantized(info);
  const { data, shape } = toTensor(tensor, 'the tensor', info);
  const parametersAt = parametersOf(info, shape);
  const floats = Float32Array.from(data as Int32Array, (value, i) => {
    const [scale, zeroPoint] = parametersAt(i);
    return (Number(value) - zeroPoint) * scale;
  });
  return { data: floats, shape: [...shape], type: 'float32' };
}
