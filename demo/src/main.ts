import modelUrl from '@mediapipe/face_detection/face_detection_short_range.tflite?url';
import { type Inputs, type Model, load } from 'weftnn';
import sampleUrl from '../samples/portrait_astronaut.png';
import { type Face, toFaces, toInput } from './blazeface.js';
import { drawFaces } from './drawing.js';

/** Long enough for the browser to optimize the kernels, and too short to notice. */
const TIMING_MS = 300;

const element = <T extends HTMLElement>(id: string) => document.getElementById(id) as T;
const show = (id: string, text: string) => (element(id).textContent = text);

function showStatus(text: string, { failed = false } = {}): void {
  show('status', text);
  element('status').classList.toggle('failed', failed);
}

function describeBox({ x, y, width, height }: Face): string {
  return `${width.toFixed()} × ${height.toFixed()} at ${x.toFixed()}, ${y.toFixed()}`;
}

function showFaces(photo: ImageBitmap, faces: readonly Face[]): void {
  drawFaces(element('photo'), photo, faces);
  const [best] = faces;
  show('confidence', best ? `${(best.score * 100).toFixed(1)}%` : '–');
  show('box', best ? describeBox(best) : '–');
  if (best) showStatus(faces.length === 1 ? 'Found 1 face.' : `Found ${faces.length} faces.`);
  else showStatus('Found no face. This model looks for faces near the camera.');
}

async function loadModel(): Promise<Model> {
  const progress = element<HTMLProgressElement>('progress');
  const start = performance.now();
  try {
    const model = await load(modelUrl, {
      onProgress({ loaded, total }) {
        if (total) progress.value = loaded / total;
      },
    });
    show('load-time', `${(performance.now() - start).toFixed()} ms`);
    return model;
  } finally {
    progress.hidden = true;
  }
}

async function medianRunTime(model: Model, inputs: Inputs): Promise<number> {
  const times: number[] = [];
  const end = performance.now() + TIMING_MS;
  do {
    const start = performance.now();
    await model.run(inputs);
    times.push(performance.now() - start);
    await new Promise((resolve) => setTimeout(resolve));
  } while (performance.now() < end);
  return times.sort((a, b) => a - b)[times.length >> 1]!;
}

const loading = loadModel();

async function findFaces(file: Blob): Promise<void> {
  const photo = await createImageBitmap(file).catch(() => {
    throw new Error("That file isn't a picture that this browser can open.");
  });
  const model = await loading;
  const inputs = { input: toInput(photo) };
  showFaces(photo, toFaces(await model.run(inputs), photo));
  photo.close();
  show('run-time', `${(await medianRunTime(model, inputs)).toFixed(1)} ms`);
}

// One photo at a time, so that the last one chosen is the one left on the page.
let queue = Promise.resolve();

function enqueue(file: Blob | Promise<Blob> | undefined): void {
  if (!file) return;
  queue = queue
    .then(async () => findFaces(await file))
    .catch((error: Error) => showStatus(error.message, { failed: true }));
}

const picker = element<HTMLInputElement>('file');
picker.addEventListener('change', () => {
  enqueue(picker.files?.[0]);
  picker.value = '';
});
addEventListener('dragover', (event) => event.preventDefault());
addEventListener('drop', (event) => {
  event.preventDefault();
  enqueue(event.dataTransfer?.files[0]);
});
enqueue(fetch(sampleUrl).then((response) => response.blob()));
