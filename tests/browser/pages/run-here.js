import { runFaceModel } from './face-case.js';

export const settings = JSON.parse(decodeURIComponent(location.search.slice(1)));

export async function runHere() {
  const { entry, cores, options } = settings;
  if (cores) Object.defineProperty(navigator, 'hardwareConcurrency', { value: cores });
  const { load } = await import(entry);
  return runFaceModel(load, 'model/face_detection_short_range.tflite', options).catch(({ code, message }) => ({
    error: { code, message },
  }));
}
