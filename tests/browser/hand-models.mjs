import { readFileSync } from 'node:fs';
import path from 'node:path';
import { unpackModel } from '../../demo/plugins/landmark-model.mjs';
import { npmModules } from '../../wasm/toolchain/packages.mjs';

/** The bytes of MediaPipe's two, by file name. */
export function handModels() {
  const inPackage = (file) => path.join(npmModules('tests/browser'), '@mediapipe/hands', file);
  const [palms, joints] = ['palm_detection_full.tflite', 'hand_landmark_full.tflite'];
  return {
    [palms]: unpackModel(inPackage('hands_solution_packed_assets.data'), palms),
    [joints]: readFileSync(inPackage(joints)),
  };
}
