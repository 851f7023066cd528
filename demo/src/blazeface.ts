// What surrounds MediaPipe's short-range BlazeFace model: a photo to its input, and its outputs to faces.
import type { Results } from 'weftnn';

export interface Point {
  x: number;
  y: number;
}

/** In the photo's pixels. */
export interface Face extends Point {
  width: number;
  height: number;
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

/** Where the photo lies in the square input: as large as fits, and centred. */
function letterbox({ width, height }: ImageBitmap) {
  const scale = INPUT_SIZE / Math.max(width, height);
  return { scale, left: (INPUT_SIZE - width * scale) / 2, top: (INPUT_SIZE - height * scale) / 2 };
}

/** RGB from -1 to 1. */
export function toInput(photo: ImageBitmap): Float32Array {
  const context = new OffscreenCanvas(INPUT_SIZE, INPUT_SIZE).getContext('2d')!;
  const { scale, left, top } = letterbox(photo);
  context.imageSmoothingQuality = 'high';
  context.drawImage(photo, left, top, photo.width * scale, photo.height * scale);
  const rgb = context.getImageData(0, 0, INPUT_SIZE, INPUT_SIZE).data.filter((_, i) => i % 4 !== 3);
  return Float32Array.from(rgb, (value) => value / 127.5 - 1);
}

/** Intersection over union. */
function overlap(a: Face, b: Face): number {
  const width = Math.min(a.x + a.width, b.x + b.width) - Math.max(a.x, b.x);
  const height = Math.min(a.y + a.height, b.y + b.height) - Math.max(a.y, b.y);
  const shared = Math.max(width, 0) * Math.max(height, 0);
  return shared / (a.width * a.height + b.width * b.height - shared);
}

/** The likeliest first. */
export function toFaces({ regressors, classificators }: Results, photo: ImageBitmap): Face[] {
  if (regressors?.type !== 'float32' || classificators?.type !== 'float32') throw new Error('This is not BlazeFace.');
  const { scale, left, top } = letterbox(photo);
  const candidates = ANCHORS.flatMap((anchor, index): Face[] => {
    const score = 1 / (1 + Math.exp(-classificators.data[index]!));
    if (score < MIN_SCORE) return [];
    const value = (i: number) => regressors.data[index * VALUES_PER_ANCHOR + i]!;
    const point = (i: number) => ({
      x: (anchor.x + value(i) - left) / scale,
      y: (anchor.y + value(i + 1) - top) / scale,
    });
    const [centre, width, height] = [point(0), value(2) / scale, value(3) / scale];
    const keypoints = Array.from({ length: KEYPOINTS }, (_, k) => point(4 + 2 * k));
    return [{ x: centre.x - width / 2, y: centre.y - height / 2, width, height, score, keypoints }];
  });
  const faces: Face[] = [];
  for (const candidate of candidates.sort((a, b) => b.score - a.score)) {
    if (faces.every((face) => overlap(face, candidate) <= MAX_OVERLAP)) faces.push(candidate);
  }
  return faces;
}
