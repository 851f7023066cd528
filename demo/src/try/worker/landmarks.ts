// What surrounds MediaPipe's face mesh model, which wants one upright face with a margin.
import { type Box, type Point, type Region, imageToTensor, mapToImage } from 'weftnn/image';
import type { Face } from './blazeface.js';
import type { TimedModel } from './timed-model.js';

const MARGIN = 1.5;
/** The landmarks at the outer corners of the eyes. */
const [RIGHT_EYE, LEFT_EYE] = [33, 263];

function regionOf({ x, y, width, height }: Box, rightEye: Point, leftEye: Point): Region {
  const size = Math.max(width, height) * MARGIN;
  const rotation = Math.atan2(leftEye.y - rightEye.y, leftEye.x - rightEye.x);
  return { x: x + (width - size) / 2, y: y + (height - size) / 2, width: size, height: size, rotation };
}

function boxAround(points: Point[]): Box {
  const [xs, ys] = [points.map(({ x }) => x), points.map(({ y }) => y)];
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

async function meshIn(model: TimedModel, photo: ImageBitmap, region: Region) {
  const input = await imageToTensor(photo, model.inputs[0]!, { region, scale: 1 / 255 });
  const [points, presence] = await model.run(input);
  return { points: mapToImage(points!.data, input.placement, { stride: 3 }), isFace: presence!.data[0]! >= 0 };
}

/**
 * In the photo's pixels. Undefined if, seen closer, it is no face. A detector sees a small face in a few pixels, so its
 * box and its eyes are rough. The first mesh therefore only frames the face for a second.
 */
export async function findLandmarks(model: TimedModel, photo: ImageBitmap, face: Face): Promise<Point[] | undefined> {
  const { points: rough } = await meshIn(model, photo, regionOf(face, face.keypoints[0]!, face.keypoints[1]!));
  const { points, isFace } = await meshIn(
    model,
    photo,
    regionOf(boxAround(rough), rough[RIGHT_EYE]!, rough[LEFT_EYE]!),
  );
  return isFace ? points : undefined;
}
