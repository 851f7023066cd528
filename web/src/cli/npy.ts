// NumPy's file format, versions 1 to 3.
import type { DataType, Tensor } from '../index.js';
import { ARRAYS } from '../tensors/tensor.js';
import { read, write } from './files.js';
import { reverseAxes } from './tensors.js';

const MAGIC = '\x93NUMPY';

/** NumPy's code is the kind's initial and the bytes of an element, such as 'f4'. */
const codeOf = (type: DataType) => `${type[0]}${ARRAYS[type].BYTES_PER_ELEMENT}`;

function decode(bytes: Buffer): { tensor: Tensor; isFortran: boolean } {
  if (bytes.toString('latin1', 0, 2) === 'PK') throw new Error('it is an archive: save each array with numpy.save');
  if (bytes.length < 12 || bytes.toString('latin1', 0, 6) !== MAGIC) throw new Error('it is no .npy file');
  const version = bytes[6]!;
  if (version < 1 || version > 3) throw new Error(`it has the unknown version ${version}`);
  const lengthBytes = version === 1 ? 2 : 4;
  const start = 8 + lengthBytes + bytes.readUIntLE(8, lengthBytes);
  const header = bytes.toString('latin1', 8 + lengthBytes, Math.min(start, 1 << 16));
  const field = (name: string, value: string) => new RegExp(`['"]${name}['"]\\s*:\\s*${value}`).exec(header)?.[1];
  const [descr, order, sizes] = [
    field('descr', `['"]?([^'"]*)`),
    field('fortran_order', '(True|False)'),
    field('shape', '\\(([\\dL,\\s]*)\\)'),
  ];
  if (descr === undefined || order === undefined || sizes === undefined) throw new Error('its header is damaged');

  const type = (Object.keys(ARRAYS) as DataType[]).find((each) => codeOf(each) === descr.replace(/^[<>|=]/, ''));
  if (!type)
    throw new Error(
      `its elements are ${descr.startsWith('[') ? 'records' : `'${descr}'`}, not real numbers or booleans`,
    );
  const Elements = ARRAYS[type];
  const shape = (sizes.match(/\d+/g) ?? []).map(Number);
  const length = shape.reduce((a, b) => a * b, 1);
  const [expected, actual] = [length * Elements.BYTES_PER_ELEMENT, Math.max(bytes.length - start, 0)];
  if (actual !== expected) throw new Error(`its header promises ${expected} bytes, but ${actual} follow`);
  const data = new Elements(length);
  const memory = Buffer.from(data.buffer);
  memory.set(bytes.subarray(start));
  const bits = 8 * Elements.BYTES_PER_ELEMENT;
  if (descr.startsWith('>') && bits > 8) memory[`swap${bits as 16 | 32 | 64}`]();
  return { tensor: { data, shape, type } as Tensor, isFortran: order === 'True' };
}

export async function readNpy(file: string): Promise<Tensor> {
  const { tensor, isFortran } = read(file, decode);
  return isFortran && tensor.shape.length > 1 ? reverseAxes({ ...tensor, shape: tensor.shape.toReversed() }) : tensor;
}

export function writeNpy(file: string, { data, shape, type }: Tensor, force?: boolean): Promise<void> {
  const descr = `${data.BYTES_PER_ELEMENT > 1 ? '<' : '|'}${codeOf(type)}`;
  const fields = `{'descr': '${descr}', 'fortran_order': False, 'shape': (${shape.join(', ')}${shape.length === 1 ? ',' : ''}), }`;
  // The elements start at a multiple of 64 bytes.
  const length = Math.ceil((fields.length + 11) / 64) * 64 - 10;
  const header = Buffer.from(`${MAGIC}\x01\0\0\0${fields.padEnd(length - 1)}\n`, 'latin1');
  header.writeUInt16LE(length, 8);
  return write(file, [header, new Uint8Array(data.buffer, data.byteOffset, data.byteLength)], force);
}
