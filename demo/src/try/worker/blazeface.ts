// What surrounds MediaPipe's short-range BlazeFace model: a photo to its input, and its outputs to faces.
import { type Detection, decodeDetections, imageToTensor } from 'weftnn/image';
import type { TimedModel } from './timed-model.js';

/** Its keypoints are the eyes, the nose, the mouth and the ears. */
export type Face = Detection;

const ANCHORS = [
  { stride: 8, perCell: 2 },
  { stride: 16, perCell: 6 },
];

/** The likeliest first. */
export async function findFaces(model: TimedModel, photo: ImageBitmap): Promise<Face[]> {
  const input = await imageToTensor(photo, model.inputs[0]!, { fit: 'letterbox', mean: 127.5, scale: 1 / 127.5 });
  const { regressors, classificators } = model.run({ input });
  return decodeDetections({
    boxes: regressors!,
    scores: classificators!,
    anchors: ANCHORS,
    placement: input.placement,
  });
}
