import { mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import type { Plugin } from 'vite';
import { unpackLandmarkModel } from './landmark-model.mjs';

const require = createRequire(import.meta.url);
const folder = path.join(import.meta.dirname, '../node_modules/.face-mesh');

/** Offers `face-mesh/face_landmark.tflite` and `face-mesh/lines.json`, without the rest of MediaPipe's runtime. */
export function faceMesh(): Plugin {
  return {
    name: 'face-mesh',
    config() {
      const lines = require('@mediapipe/face_mesh') as Record<string, unknown>;
      mkdirSync(folder, { recursive: true });
      writeFileSync(path.join(folder, 'face_landmark.tflite'), unpackLandmarkModel());
      writeFileSync(
        path.join(folder, 'lines.json'),
        JSON.stringify({ mesh: lines.FACEMESH_TESSELATION, contours: lines.FACEMESH_CONTOURS }),
      );
      return { resolve: { alias: [{ find: 'face-mesh', replacement: folder }] } };
    },
  };
}
