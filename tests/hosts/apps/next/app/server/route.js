import { load } from 'weftnn';
import { runEveryWay, runFaceModel } from '../../face-case.js';
import * as face from '../../face/index.js';

export async function GET() {
  return Response.json({ ...(await runEveryWay(load, 'public/face.tflite')), compiled: await runFaceModel(face.load) });
}
