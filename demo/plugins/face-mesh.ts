import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import type { Plugin } from 'vite';

const require = createRequire(import.meta.url);
const folder = path.join(import.meta.dirname, '../node_modules/.face-mesh');
const read = (file: string) => readFileSync(require.resolve(`@mediapipe/face_mesh/${file}`));

/** The model is one of several files in an archive, whose table is in the archive's loader. */
function unpackModel(): Buffer {
  const loader = read('face_mesh_solution_packed_assets_loader.js').toString();
  const entry = /\/face_landmark\.tflite", "start": (\d+), "end": (\d+)/.exec(loader);
  if (!entry) throw new Error('@mediapipe/face_mesh no longer lists face_landmark.tflite');
  return read('face_mesh_solution_packed_assets.data').subarray(Number(entry[1]), Number(entry[2]));
}

/** Offers `face-mesh/face_landmark.tflite` and `face-mesh/lines.json`, without the rest of MediaPipe's runtime. */
export function faceMesh(): Plugin {
  return {
    name: 'face-mesh',
    config() {
      const lines = require('@mediapipe/face_mesh') as Record<string, unknown>;
      mkdirSync(folder, { recursive: true });
      writeFileSync(path.join(folder, 'face_landmark.tflite'), unpackModel());
      writeFileSync(
        path.join(folder, 'lines.json'),
        JSON.stringify({ mesh: lines.FACEMESH_TESSELATION, contours: lines.FACEMESH_CONTOURS }),
      );
      return { resolve: { alias: [{ find: 'face-mesh', replacement: folder }] } };
    },
  };
}
