// What surrounds MediaPipe's face mesh model, which wants one upright face with a margin.
import { type Point, type Region, imageToTensor, mapToImage } from 'weftnn/image';
import type { Face } from './blazeface.js';
import type { TimedModel } from './timed-model.js';

const MARGIN = 1.5;

function regionOf({ x, y, width, height, keypoints }: Face): Region {
  const [right, left] = keypoints as [Point, Point];
  const size = Math.max(width, height) * MARGIN;
  const rotation = Math.atan2(left.y - right.y, left.x - right.x);
  return { x: x + (width - size) / 2, y: y + (height - size) / 2, width: size, height: size, rotation };
}

/** In the photo's pixels. Undefined if, seen closer, it is no face. */
export async function findLandmarks(model: TimedModel, photo: ImageBitmap, face: Face): Promise<Point[] | undefined> {
  const input = await imageToTensor(photo, model.inputs[0]!, { region: regionOf(face), scale: 1 / 255 });
  const results = model.run({ input_1: input });
  const [points, presence] = model.outputs.map(({ name }) => results[name]!.data);
  return presence![0]! < 0 ? undefined : mapToImage(points!, input.placement, { stride: 3 });
}
