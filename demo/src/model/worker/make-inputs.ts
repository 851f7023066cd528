import type { PortInfo, Results, Tensor } from 'weftnn';
import { imageToTensor } from 'weftnn/image';
import { download } from '../../shared/download.js';
import { fillTensor } from '../../shared/elements.js';
import { isDownloadError, messageOf } from '../../shared/errors.js';
import { formatShape } from '../../shared/format.js';
import { readNpy } from '../../shared/npy.js';
import { product } from '../../shared/numbers.js';
import { decodePicture } from '../../shared/picture.js';
import { SAMPLE_PHOTO } from '../../shared/samples.js';
import { type InputPlan, type Plan, isOpen, labelOf, pictureLayoutOf } from '../input-plan.js';

/** A slip in a size shouldn't take all of the tab's memory. */
const MAX_ELEMENTS = 100_000_000;

function parseSize(text: string, label: string): number {
  if (!/^\d+$/.test(text)) throw new Error(`${label} must be a whole number.`);
  return Number(text);
}

function shapeFor(port: PortInfo, { shape: typed }: InputPlan, sizes: Plan['sizes']): number[] {
  const openSize = (label: string) => parseSize(sizes.get(label)!, label);
  const shape =
    port.hasRank === false
      ? typed
          .split(/[\s,x×]+/)
          .filter(Boolean)
          .map((size) => parseSize(size, 'each size'))
      : port.shape.map((size, axis) => (isOpen(size) ? openSize(labelOf(port, axis)) : Number(size)));
  if (product(shape) > MAX_ELEMENTS) throw new Error(`${formatShape(shape)} is too large for this page.`);
  return shape;
}

/** From 0 to 1, and the same in every run. */
function seededRandom(seed: number): () => number {
  let state = 123_456_789 + seed * 1_000_003;
  return () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
}

/** From 0 to 1. Each item of a batch gets the same picture. */
async function pixelsFor(port: PortInfo, shape: number[], file: Blob | undefined): Promise<(index: number) => number> {
  const picture = await decodePicture(file ?? (await download('the photo', [SAMPLE_PHOTO]))[0]!);
  const { data } = await imageToTensor(picture, { shape: shape.slice(-3) }, { layout: pictureLayoutOf(port) });
  picture.close();
  return (index) => Number(data[index % data.length]) / 255;
}

async function makeInput(port: PortInfo, index: number, { inputs, sizes }: Plan): Promise<Tensor> {
  const plan = inputs[index]!;
  if (plan.source === 'npy') {
    if (!plan.file) throw new Error('choose a .npy file first.');
    return readNpy(plan.file, port);
  }
  const [low, high] = [parseFloat(plan.low), parseFloat(plan.high)];
  if (Number.isNaN(high - low)) throw new Error('its range needs two numbers.');
  const shape = shapeFor(port, plan, sizes);
  const shareAt = plan.source === 'picture' ? await pixelsFor(port, shape, plan.file) : seededRandom(index);
  const round = port.type.startsWith('float') ? Number : Math.round;
  return fillTensor(port.type, shape, (i) => round(low + shareAt(i) * (high - low)));
}

export async function makeInputs(ports: readonly PortInfo[], plan: Plan): Promise<Results> {
  const entries = ports.map(async (port, index) => {
    const tensor = await makeInput(port, index, plan).catch((error) => {
      throw isDownloadError(error) ? error : new Error(`for input '${port.name}', ${messageOf(error)}`);
    });
    return [port.name, tensor] as const;
  });
  return Object.fromEntries(await Promise.all(entries));
}
