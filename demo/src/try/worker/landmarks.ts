// What surrounds MediaPipe's face mesh model, which wants one upright face with a margin.
import { type Point, imageToTensor } from 'weftnn/image';
import { range } from '../../shared/numbers.js';
import type { Face } from './blazeface.js';
import type { TimedModel } from './timed-model.js';

const INPUT_SIZE = 192;
const MARGIN = 1.5;

const crop = new OffscreenCanvas(INPUT_SIZE, INPUT_SIZE).getContext('2d', { willReadFrequently: true })!;

/** From the input's pixels to the photo's. */
function cropOf({ x, y, width, height, keypoints }: Face): DOMMatrix {
  const [right, left] = keypoints as [Point, Point];
  return new DOMMatrix()
    .translate(x + width / 2, y + height / 2)
    .rotateFromVector(left.x - right.x, left.y - right.y)
    .scale((Math.max(width, height) * MARGIN) / INPUT_SIZE)
    .translate(-INPUT_SIZE / 2, -INPUT_SIZE / 2);
}

/** In the photo's pixels. Undefined if, seen closer, it is no face. */
export async function findLandmarks(model: TimedModel, photo: ImageBitmap, face: Face): Promise<Point[] | undefined> {
  const toPhoto = cropOf(face);
  crop.reset();
  crop.setTransform(toPhoto.inverse());
  crop.drawImage(photo, 0, 0);
  const results = model.run({ input_1: await imageToTensor(crop.canvas, model.inputs[0]!, { scale: 1 / 255 }) });
  const [points, presence] = model.outputs.map(({ name }) => results[name]!.data as Float32Array) as [
    Float32Array,
    Float32Array,
  ];
  if (presence[0]! < 0) return undefined;
  const { a, b, c, d, e, f } = toPhoto;
  return range(points.length / 3).map((i) => {
    const [x, y] = [points[3 * i]!, points[3 * i + 1]!];
    return { x: a * x + c * y + e, y: b * x + d * y + f };
  });
}
