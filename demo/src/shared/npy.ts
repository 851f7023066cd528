import { dump, parse } from 'npyjs';
import { type PortInfo, type Tensor, quantize } from 'weftnn';
import { fillTensor } from './elements.js';
import { product } from './numbers.js';

async function parseNpy(file: File) {
  const bytes = await file.arrayBuffer();
  try {
    return parse(bytes);
  } catch {
    throw new Error(`${file.name} isn't a .npy file of little-endian numbers.`);
  }
}

export const shapeOfNpy = async (file: File) => (await parseNpy(file)).shape;

/** Converts to the input's type. Floats for a quantized input are quantized. */
export async function readNpy(file: File, port: PortInfo): Promise<Tensor> {
  const array = await parseNpy(file);
  const { shape, dtype, fortranOrder } = array;
  const values = array.data as unknown as ArrayLike<number | bigint>;
  if (!/^[fiub]/.test(dtype)) throw new Error(`${file.name} doesn't hold real numbers.`);
  if (fortranOrder) throw new Error(`${file.name} is in Fortran order. Save np.ascontiguousarray of it instead.`);
  if (values.length !== product(shape)) throw new Error(`${file.name} is damaged: its length doesn't fit its shape.`);
  const convert = (type: PortInfo['type']) => fillTensor(type, shape, (i) => values[i]!);
  return port.quantization && dtype.startsWith('f') ? quantize(convert('float32'), port) : convert(port.type);
}

export function writeNpy({ type, data, shape }: Tensor): ArrayBuffer {
  return dump(data, shape, { dtype: type === 'float16' ? 'f2' : type === 'bool' ? 'b1' : undefined });
}
