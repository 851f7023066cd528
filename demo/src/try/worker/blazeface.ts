// What surrounds MediaPipe's short-range BlazeFace model: a photo to its input, and its outputs to faces.
import { type Box, type Point, imageToTensor, mapToImage } from 'weftnn/image';
import type { TimedModel } from './timed-model.js';

/** In the photo's pixels. */
export interface Face extends Box {
  score: number;
  /** The eyes, the nose, the mouth and the ears. */
  keypoints: Point[];
}

const INPUT_SIZE = 128;
const KEYPOINTS = 6;
const VALUES_PER_ANCHOR = 4 + 2 * KEYPOINTS;
const MIN_SCORE = 0.5;
const MAX_OVERLAP = 0.3;

/** The points of the input that the model's boxes are relative to. */
const ANCHORS: Point[] = [
  { stride: 8, perCell: 2 },
  { stride: 16, perCell: 6 },
].flatMap(({ stride, perCell }) => {
  const cells = INPUT_SIZE / stride;
  return Array.from({ length: cells * cells * perCell }, (_, i) => {
    const cell = Math.floor(i / perCell);
    return { x: ((cell % cells) + 0.5) * stride, y: (Math.floor(cell / cells) + 0.5) * stride };
  });
});

/** Intersection over union. */
function overlap(a: Face, b: Face): number {
  const width = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const height = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  const shared = Math.max(width, 0) * Math.max(height, 0);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

/** The likeliest first. */
export async function findFaces(model: TimedModel, photo: ImageBitmap): Promise<Face[]> {
  const input = await imageToTensor(photo, model.inputs[0]!, {
    fit: 'letterbox',
    mean: 127.5,
    scale: 1 / 127.5,
  });
  const results = model.run({ input });
  const [logits, offsets] = [results.classificators!.data as Float32Array, results.regressors!.data as Float32Array];
  const candidates = ANCHORS.flatMap((anchor, index): Face[] => {
    const score = 1 / (1 + Math.exp(-logits[index]!));
    if (score < MIN_SCORE) return [];
    const value = (i: number) => offsets[index * VALUES_PER_ANCHOR + i]!;
    const point = (i: number) => ({ x: anchor.x + value(i), y: anchor.y + value(i + 1) });
    const [centre, width, height] = [point(0), value(2), value(3)];
    const box = { x: centre.x - width / 2, y: centre.y - height / 2, width, height };
    const keypoints = Array.from({ length: KEYPOINTS }, (_, k) => mapToImage(point(4 + 2 * k), input.placement));
    return [{ ...mapToImage(box, input.placement), score, keypoints }];
  });
  const faces: Face[] = [];
  for (const candidate of candidates.sort((a, b) => b.score - a.score)) {
    if (faces.every((face) => overlap(face, candidate) <= MAX_OVERLAP)) faces.push(candidate);
  }
  return faces;
}
