import { load } from 'weftnn';
import { runEveryWay } from '../../face-case.js';

export async function GET() {
  return Response.json(await runEveryWay(load, 'public/face.tflite'));
}
