import detection from '@mediapipe/face_detection/face_detection_short_range.tflite?url';
import segmentation from '@mediapipe/selfie_segmentation/selfie_segmentation.tflite?url';
import landmarks from 'face-mesh/face_landmark.tflite?url';

export { default as SAMPLE_PHOTO } from '../../samples/portrait_astronaut.png';

export interface SampleModel {
  title: string;
  fileName: string;
  url: string;
  /** What it takes for black. White is 1. */
  black: number;
}

export const SAMPLE_MODELS = [
  { title: 'Face detection', fileName: 'face_detection_short_range.tflite', url: detection, black: -1 },
  { title: 'Face landmarks', fileName: 'face_landmark.tflite', url: landmarks, black: 0 },
  { title: 'Segmentation', fileName: 'selfie_segmentation.tflite', url: segmentation, black: 0 },
] as const satisfies SampleModel[];
