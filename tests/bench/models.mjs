// The benchmark's models, each from its maker's package or from Hugging Face, or made from one of those.
import { mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { cacheDir, ensureInstalled } from '../../wasm/toolchain/cache.mjs';
import { npmModules, pypiFiles, runPython } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';

const QUANTIZERS = [
  'onnx==1.21.0',
  'onnxruntime==1.32.0',
  'numpy==2.4.6',
  'ai-edge-litert==2.4.1',
  'onnx-ir==1.1.0',
  'pillow==13.0.0',
];

const mediapipe = (file) => () => path.join(npmModules('tests/bench'), '@mediapipe', file);
const pypi = (requirement, file) => () => path.join(pypiFiles(requirement), file);
export const huggingFace = (repository, file) => () => {
  const script =
    'import sys, huggingface_hub as hub; print(hub.hf_hub_download(*sys.argv[1:3], local_dir=sys.argv[3]))';
  const folder = path.join(cacheDir, 'huggingface', repository);
  return runPython(['huggingface-hub==2.4.0'], ['-c', script, repository, file, folder]).trim();
};

const HAND = mediapipe('hands/hand_landmark_full.tflite');
const FACE = mediapipe('face_detection/face_detection_full_range.tflite');
const MAGIKA = pypi('magika==1.0.3', 'magika/models/standard_v3_3/model.onnx');
const MINILM = huggingFace('Xenova/all-MiniLM-L6-v2', 'onnx/model.onnx');
const RESNET = huggingFace('timm/resnet18.a1_in1k', 'model.safetensors');
const PHOTO = 'portrait_astronaut.png';

/** What a function of derive.py makes of another file. */
const derived = (recipe, locateSource, name) => () => {
  const script = path.join(import.meta.dirname, 'derive.py');
  const file = path.join(cacheDir, 'exports', name, name);
  ensureInstalled(path.dirname(file), readFileSync(script, 'utf8'), () => {
    mkdirSync(path.dirname(file), { recursive: true });
    runPython(QUANTIZERS, [script, recipe, locateSource(), file, path.join(root, 'demo/samples', PHOTO)]);
  });
  return file;
};
const resNet = derived('resnet', RESNET, 'resnet.onnx');

/** An input is seeded noise within its range. */
const input = (name, type, shape, range) => ({ name, type, shape, range });
/** On noise, a detector's outputs are all near zero, and would agree whatever the engines did. */
const picture = (name, size) => [{ name, type: 'float32', shape: [1, size, size, 3], photo: PHOTO }];
const sentences = (...shape) => [
  input('input_ids', 'int64', shape, [1000, 29000]),
  input('attention_mask', 'int64', shape, [1, 1]),
  input('token_type_ids', 'int64', shape, [0, 0]),
];
const FILE_ENDS = [input('bytes', 'int32', [1, 2048], [32, 126])];
const PLANES = [input('image', 'float32', [1, 3, 224, 224], [-2, 2])];
const SOUND = [
  input('input', 'float32', [1, 576], [-0.5, 0.5]),
  input('state', 'float32', [2, 1, 128], [-0.1, 0.1]),
  input('sr', 'int64', [], [16000, 16000]),
];

/** Rounding compounds through 8-bit layers, so two correct engines differ by up to this share of an output's norm. */
const ROUNDED = 0.25;
const MINILM_8 = huggingFace('Xenova/all-MiniLM-L6-v2', 'onnx/model_quantized.onnx');

/** Each row is a name, a function that gives the file, the inputs, and any tolerance. */
const GROUPS = {
  'Float TFLite': [
    [
      'MediaPipe face detection, short range',
      mediapipe('face_detection/face_detection_short_range.tflite'),
      picture('input', 128),
    ],
    ['MediaPipe face detection, full range', FACE, picture('input', 192)],
    ['MediaPipe hand landmarks, lite', mediapipe('hands/hand_landmark_lite.tflite'), picture('input_1', 224)],
    ['MediaPipe hand landmarks, full', HAND, picture('input_1', 224)],
    [
      'MediaPipe selfie segmentation',
      mediapipe('selfie_segmentation/selfie_segmentation.tflite'),
      picture('input_1', 256),
    ],
  ],
  'Float ONNX': [
    ['ResNet-18', resNet, PLANES],
    ['Magika file types', MAGIKA, FILE_ENDS],
    ['Silero voice activity', pypi('silero-vad==6.2.3', 'silero_vad/data/silero_vad.onnx'), SOUND],
    ['all-MiniLM-L6-v2, 16 tokens', MINILM, sentences(1, 16)],
    ['all-MiniLM-L6-v2, 128 tokens', MINILM, sentences(1, 128)],
    ['all-MiniLM-L6-v2, 8 times 32 tokens', MINILM, sentences(8, 32)],
  ],
  'Quantized and pruned': [
    ['MediaPipe face detection, int8', derived('int8', FACE, 'face.tflite'), picture('input', 192), ROUNDED],
    ['MediaPipe hand landmarks, int8', derived('int8', HAND, 'hand.tflite'), picture('input_1', 224), ROUNDED],
    [
      'MediaPipe face detection, pruned to 30%',
      mediapipe('face_detection/face_detection_full_range_sparse.tflite'),
      picture('input_1', 192),
    ],
    ['ResNet-18, QDQ', derived('qdq', resNet, 'resnet-qdq.onnx'), PLANES, ROUNDED],
    ['ResNet-18, dynamic 8-bit', derived('dynamic', resNet, 'resnet-8.onnx'), PLANES, ROUNDED],
    ['all-MiniLM-L6-v2, 8-bit, 16 tokens', MINILM_8, sentences(1, 16), ROUNDED],
    ['all-MiniLM-L6-v2, 8-bit, 128 tokens', MINILM_8, sentences(1, 128), ROUNDED],
    ['all-MiniLM-L6-v2, 4-bit, 16 tokens', derived('blocks', MINILM, 'minilm-4.onnx'), sentences(1, 16)],
  ],
};

export const models = Object.entries(GROUPS).flatMap(([group, rows]) =>
  rows.map(([name, locate, inputs, tolerance]) => ({ group, name, locate, inputs, tolerance })),
);
