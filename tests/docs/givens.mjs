// The files and variables that the examples take for granted.
import { cpSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { unpackLandmarkModel } from '../../demo/plugins/landmark-model.mjs';
import { npmModules, pypiFiles, runPython } from '../../wasm/toolchain/packages.mjs';
import { root } from '../../wasm/toolchain/process.mjs';
import { faceModel } from '../browser/face-model.mjs';
import { handModels } from '../browser/hand-models.mjs';
import { decode, readCases } from '../node/onnx-support.mjs';
import { addWithExternalData, unknownOperator } from '../node/onnx-writer.mjs';
import { modelFolder, modules } from '../ort/site.mjs';

export function supplyFiles(app) {
  for (const file of [
    faceModel,
    path.join(npmModules('demo'), '@mediapipe/selfie_segmentation/selfie_segmentation.tflite'),
    path.join(pypiFiles('silero-vad==6.2.3'), 'silero_vad/data/silero_vad.onnx'),
    path.join(root, 'demo/samples/portrait_astronaut.png'),
  ]) {
    cpSync(file, path.join(app, path.basename(file)));
  }
  const write = (name, content) => writeFileSync(path.join(app, name), content);
  for (const { name, model } of readCases('../../docs/models.py', ['ai-edge-litert==2.4.1']))
    write(name, decode(model));
  const decoder = path.join(app, 'decoder');
  runPython(
    ['onnx==1.21.0', 'onnxruntime==1.32.0', 'numpy==2.4.6'],
    [path.join(root, 'tests/ort/decoder.py'), decoder],
  );
  write('face_landmark.tflite', unpackLandmarkModel());
  for (const [name, bytes] of Object.entries(handModels())) write(name, bytes);
  cpSync(path.join(app, 'portrait_astronaut.png'), path.join(app, 'photo.png'));
  write('scaled.onnx', unknownOperator());
  write('main.js', "export { load } from 'weftnn';");
  for (const name of ['@huggingface', 'sharp'])
    symlinkSync(path.join(modules, name), path.join(app, 'node_modules', name));
}

/** Code that runs ahead of every page's examples, which may declare the same names again. */
export const VARIABLES = `
import { createRuntime, load } from 'weftnn';
const input = new Float32Array(128 * 128 * 3);
const inputs = { input };
const pixels = new Float32Array(4);
const modelBytes = Uint8Array.of(${addWithExternalData('model.onnx_data')});
const weightsBlob = new Blob([new Float32Array(2)]);
`;

/** In Node, a request to the model hub is answered from the cache, and any other fails. */
export const NODE_FETCH = `
globalThis.fetch = async (url) => {
  const [, repository, file] = /^https:..huggingface.co.(.*)resolve.main.(.*)/.exec(url);
  const { readFile } = await import('node:fs/promises');
  return readFile(${JSON.stringify(`${modelFolder()}/`)} + repository + file).then(
    (bytes) => new Response(bytes, { headers: { 'content-length': bytes.length } }),
    () => new Response(null, { status: 404 }),
  );
};
`;
