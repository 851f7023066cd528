// What surrounds MediaPipe's two BlazeFace detectors: a photo to their inputs, and their outputs to faces.
import { type Box, type Detection, decodeDetections, imageToTensor } from 'weftnn/image';
import type { TimedModel } from './timed-model.js';

/** Its keypoints are the eyes, the nose, the mouth and the ears. */
export type Face = Detection;

/** The short-range model loses a face under a tenth of the photo's width, and the full-range one a close-up. */
export type Detectors = Record<'shortRange' | 'fullRange', TimedModel>;

const ANCHORS = {
  shortRange: [
    { stride: 8, perCell: 2 },
    { stride: 16, perCell: 6 },
  ],
  fullRange: [{ stride: 4, perCell: 1 }],
};

/** On the whole of a picture, the full-range model finds faces down to a sixteenth of its side: 40 pixels of these. */
const LARGEST_UNTILED = 640;
/** Of the longer side. Tiles overlap by more than a face that only they can find. */
const TILE_SHARE = 0.55;

async function detect(detectors: Detectors, range: keyof Detectors, photo: ImageBitmap, region?: Box): Promise<Face[]> {
  const model = detectors[range];
  const input = await imageToTensor(photo, model.inputs[0]!, {
    region,
    fit: 'letterbox',
    mean: 127.5,
    scale: 1 / 127.5,
  });
  const [boxes, scores] = await model.run(input);
  return decodeDetections({ boxes: boxes!, scores: scores!, anchors: ANCHORS[range], placement: input.placement });
}

/** Squares that cover a large photo, in which smaller faces show. */
function tilesOf({ width, height }: ImageBitmap): Box[] {
  if (Math.max(width, height) <= LARGEST_UNTILED) return [];
  const side = TILE_SHARE * Math.max(width, height);
  const startsIn = (length: number) => (length > side ? [0, length - side] : [0]);
  return startsIn(height).flatMap((y) => startsIn(width).map((x) => ({ x, y, width: side, height: side })));
}

/** Whether either holds the other's middle. */
const areOneFace = (a: Face, b: Face) =>
  Math.abs(b.x + b.width / 2 - (a.x + a.width / 2)) < Math.max(a.width, b.width) / 2 &&
  Math.abs(b.y + b.height / 2 - (a.y + a.height / 2)) < Math.max(a.height, b.height) / 2;

/** The likeliest first. */
export async function findFaces(detectors: Detectors, photo: ImageBitmap): Promise<Face[]> {
  const found = await detect(detectors, 'shortRange', photo);
  for (const region of [undefined, ...tilesOf(photo)])
    found.push(...(await detect(detectors, 'fullRange', photo, region)));
  const faces: Face[] = [];
  for (const face of found.sort((a, b) => b.score - a.score)) {
    if (!faces.some((other) => areOneFace(face, other))) faces.push(face);
  }
  return faces;
}
