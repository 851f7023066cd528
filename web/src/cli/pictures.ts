// A picture as an input. The package sharp decodes and scales it, and the rest is as in weftnn/image.
import { arrayFor, fill } from '../image/fill.js';
import { type PlanOptions, planTensor } from '../image/plan.js';
import { type PortInfo, type Tensor, WeftError } from '../index.js';
import { type Flags, UsageError, isNumber } from './command.js';
import { read } from './files.js';
import { importOptional } from './optional.js';
import { isFloat } from './tensors.js';

interface Sharp {
  metadata(): Promise<{ autoOrient: { width: number; height: number } }>;
  flatten(): Sharp;
  resize(options: object): Sharp;
  ensureAlpha(): Sharp;
  raw(): Sharp;
  toBuffer(): Promise<Buffer>;
}

const SHARP_FITS = { stretch: 'fill', letterbox: 'contain', crop: 'cover' };

export const PICTURE_FLAGS = ['mean', 'scale', 'fit', 'order', 'layout'] as const;

export const isPicture = (file: string) => /\.(png|jpe?g|webp|gif|avif|tiff?)$/i.test(file);

/** One number or several, each of which may be a fraction such as 1/255. */
function toNumbers(name: 'mean' | 'scale', flags: Flags): number | number[] | undefined {
  const numbers = flags[name]?.split(',').map((item) => {
    const [above = '', below = '1', more] = item.split('/');
    if (isNumber(above) && isNumber(below) && more === undefined) return Number(above) / Number(below);
    throw new UsageError(`--${name} must be numbers or fractions with commas between, but is '${flags[name]}'`);
  });
  return numbers?.length === 1 ? numbers[0] : numbers;
}

export async function readPicture(file: string, port: PortInfo, flags: Flags): Promise<Tensor> {
  const { fit = 'stretch', order, layout } = flags as Pick<PlanOptions, 'fit' | 'order' | 'layout'>;
  const [mean, scale] = [toNumbers('mean', flags), toNumbers('scale', flags)];
  // No file says which range its model was trained on, and the wrong one gives plausible nonsense.
  if (isFloat(port.type) && mean === undefined && scale === undefined) {
    const ranges = '--scale 1/255 for 0 to 1, --mean 127.5 --scale 1/127.5 for -1 to 1, or --scale 1 for 0 to 255';
    throw new UsageError(`say which range the input '${port.name}' expects: ${ranges}`);
  }
  const bytes = read(file, (content) => content);
  const sharp = await importOptional<{ default(bytes: Buffer, options: object): Sharp }>('sharp', 'reading a picture');
  const decode = async <Result>(use: (picture: Sharp) => Promise<Result>) => {
    try {
      return await use(sharp.default(bytes, { autoOrient: true }));
    } catch (cause) {
      throw new WeftError('read-failed', `can't read ${file}: ${(cause as Error).message}`, { cause });
    }
  };
  const { autoOrient: size } = await decode((picture) => picture.metadata());
  // Not every Node has Float16Array, and the caller converts the type.
  const input = port.type === 'float16' ? { shape: port.shape } : port;
  const plan = planTensor(size, input, { fit, order, layout, mean, scale });
  const resizing = { ...plan.placement.tensor, fit: SHARP_FITS[fit], kernel: 'linear' };
  const pixels = await decode((picture) => picture.flatten().resize(resizing).ensureAlpha().raw().toBuffer());
  const data = arrayFor(plan);
  fill(data, new Uint8ClampedArray(pixels), plan);
  return { data, shape: plan.shape, type: plan.type } as Tensor;
}
