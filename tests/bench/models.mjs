// The benchmark's models, each from its maker's package or from Hugging Face.
import path from 'node:path';
import { cacheDir } from '../../wasm/toolchain/cache.mjs';
import { npmModules, pypiFiles, runPython } from '../../wasm/toolchain/packages.mjs';

const mediapipe = (file) => () => path.join(npmModules('tests/bench'), '@mediapipe', file);
const pypi = (requirement, file) => () => path.join(pypiFiles(requirement), file);
export const huggingFace = (repository, file) => () => {
  const script =
    'import sys, huggingface_hub as hub; print(hub.hf_hub_download(*sys.argv[1:3], local_dir=sys.argv[3]))';
  const folder = path.join(cacheDir, 'huggingface', repository);
  return runPython(['huggingface-hub==2.4.0'], ['-c', script, repository, file, folder]).trim();
};

/** An input is seeded noise within its range. */
const input = (name, type, shape, range) => ({ name, type, shape, range });
/** On noise, a detector's outputs are all near zero, and would agree whatever the engines did. */
const picture = (name, size) => [{ name, type: 'float32', shape: [1, size, size, 3], photo: 'portrait_astronaut.png' }];

const miniLm = (tokens) => ({
  name: `all-MiniLM-L6-v2, ${tokens} tokens`,
  locate: huggingFace('Xenova/all-MiniLM-L6-v2', 'onnx/model.onnx'),
  inputs: [
    input('input_ids', 'int64', [1, tokens], [1000, 29000]),
    input('attention_mask', 'int64', [1, tokens], [1, 1]),
    input('token_type_ids', 'int64', [1, tokens], [0, 0]),
  ],
});

export const models = [
  {
    name: 'MediaPipe face detection, short range',
    locate: mediapipe('face_detection/face_detection_short_range.tflite'),
    inputs: picture('input', 128),
  },
  {
    name: 'MediaPipe face detection, full range',
    locate: mediapipe('face_detection/face_detection_full_range.tflite'),
    inputs: picture('input', 192),
  },
  {
    name: 'MediaPipe hand landmarks, lite',
    locate: mediapipe('hands/hand_landmark_lite.tflite'),
    inputs: picture('input_1', 224),
  },
  {
    name: 'MediaPipe hand landmarks, full',
    locate: mediapipe('hands/hand_landmark_full.tflite'),
    inputs: picture('input_1', 224),
  },
  {
    name: 'MediaPipe selfie segmentation',
    locate: mediapipe('selfie_segmentation/selfie_segmentation.tflite'),
    inputs: picture('input_1', 256),
  },
  {
    name: 'Magika file types',
    locate: pypi('magika==1.0.3', 'magika/models/standard_v3_3/model.onnx'),
    inputs: [input('bytes', 'int32', [1, 2048], [32, 126])],
  },
  {
    name: 'Silero voice activity',
    locate: pypi('silero-vad==6.2.3', 'silero_vad/data/silero_vad.onnx'),
    inputs: [
      input('input', 'float32', [1, 576], [-0.5, 0.5]),
      input('state', 'float32', [2, 1, 128], [-0.1, 0.1]),
      input('sr', 'int64', [], [16000, 16000]),
    ],
  },
  miniLm(16),
  miniLm(128),
];
