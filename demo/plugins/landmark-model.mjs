import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);
const read = (/** @type {string} */ file) => readFileSync(require.resolve(`@mediapipe/face_mesh/${file}`));

/** face_landmark.tflite is one of several files in an archive, whose table is in the archive's loader. */
export function unpackLandmarkModel() {
  const loader = read('face_mesh_solution_packed_assets_loader.js').toString();
  const entry = /\/face_landmark\.tflite", "start": (\d+), "end": (\d+)/.exec(loader);
  if (!entry) throw new Error('@mediapipe/face_mesh no longer lists face_landmark.tflite');
  return read('face_mesh_solution_packed_assets.data').subarray(Number(entry[1]), Number(entry[2]));
}
