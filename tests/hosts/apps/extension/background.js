import { runFaceModel } from './face-case.js';
import { load } from './node_modules/weftnn/dist/index.js';

globalThis.outcome = runFaceModel(load, 'public/face.tflite');
