import detection from '@mediapipe/face_detection/face_detection_short_range.tflite?url';
import farDetection from '@mediapipe/face_detection/face_detection_full_range.tflite?url';
import segmentation from '@mediapipe/selfie_segmentation/selfie_segmentation.tflite?url';
import landmarks from 'face-mesh/face_landmark.tflite?url';
import fileTypes from 'magika/model.onnx?url';

export { default as SAMPLE_PHOTO } from '../../samples/portrait_astronaut.png';

export interface SampleModel {
  title: string;
  fileName: string;
  url: string;
  /** The values that its input is made for, where those aren't the usual ones. For a picture: black and white. */
  range?: [low: number, high: number];
}

export const SAMPLE_MODELS = {
  detection: { title: 'Face detection', fileName: 'face_detection_short_range.tflite', url: detection, range: [-1, 1] },
  landmarks: { title: 'Face landmarks', fileName: 'face_landmark.tflite', url: landmarks },
  segmentation: { title: 'Segmentation', fileName: 'selfie_segmentation.tflite', url: segmentation },
  fileTypes: { title: 'File types (ONNX)', fileName: 'magika.onnx', url: fileTypes, range: [0, 255] },
} satisfies Record<string, SampleModel>;

export { farDetection as FULL_RANGE_DETECTOR };
