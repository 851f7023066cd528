import { load } from '/dist/index.js';
import { runFaceModel } from './face-case.js';

export function runHere() {
  return runFaceModel(load, '/model/face_detection_short_range.tflite').catch(({ code, message }) => ({
    error: { code, message },
  }));
}
