import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/**
 * Some of MediaPipe's models are in an archive, whose table is in the archive's loader.
 * @param {string} archive the path of a `.data` file
 * @param {string} name
 */
export function unpackModel(archive, name) {
  const loader = readFileSync(archive.replace(/\.data$/, '_loader.js'), 'utf8');
  const entry = new RegExp(`/${name}", "start": (\\d+), "end": (\\d+)`).exec(loader);
  if (!entry) throw new Error(`${archive} no longer holds ${name}`);
  return readFileSync(archive).subarray(Number(entry[1]), Number(entry[2]));
}

export const unpackLandmarkModel = () =>
  unpackModel(require.resolve('@mediapipe/face_mesh/face_mesh_solution_packed_assets.data'), 'face_landmark.tflite');
