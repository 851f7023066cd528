// Feeds a photo or the camera to the models, and holds the newest result.
import { signal } from '@preact/signals';
import { type Remote, proxy } from 'comlink';
import type { Model } from 'weftnn';
import { download } from '../shared/download.js';
import { median } from '../shared/numbers.js';
import { decodePicture } from '../shared/picture.js';
import { SAMPLE_PHOTO } from '../shared/samples.js';
import { Task } from '../shared/task.js';
import { connect } from '../shared/workers.js';
import { framesOf, openCamera } from './camera.js';
import type { Analysis, Vision } from './worker/main.js';

export interface Scene extends Analysis {
  picture: ImageBitmap;
  isLive: boolean;
}

/** The times shown are the medians of this many frames. */
const TIMED_FRAMES = 15;
/** The first runs are slow, until the browser has optimized the kernels. */
const PHOTO_REPEATS = 40;
/** Any more pixels would only be scaled away. */
const MAX_SIDE = 1280;

export const scene = signal<Scene>();
export const times = signal<Analysis['ms']>();
export const threading = signal<Pick<Model, 'threads' | 'threadsReason'>>();
export const isCameraOn = signal(false);
export const loading = new Task();
export const feeding = new Task();

/** Never settles if the models can't be loaded, which `loading` then shows. */
const ready = new Promise<{ vision: Remote<Vision> }>((resolve) => {
  loading.start('Loading the models', "Can't load the models", async ({ report }) => {
    const vision = await connect<Vision>(new Worker(new URL('./worker/main.ts', import.meta.url), { type: 'module' }));
    threading.value = await vision.load(proxy(report));
    resolve({ vision });
  });
});

async function analyseAll(frames: AsyncIterable<ImageBitmap> | ImageBitmap[], isLive: boolean, signal: AbortSignal) {
  const { vision } = await ready;
  let recent: Analysis['ms'][] = [];
  for await (const picture of frames) {
    const analysis = await vision.analyse(picture);
    signal.throwIfAborted();
    const old = scene.value;
    if (old?.picture === picture) analysis.mask.close();
    else {
      scene.value = { ...analysis, picture, isLive };
      // A camera makes them faster than they would be collected.
      old?.picture.close();
      old?.mask.close();
    }
    recent = [...recent, analysis.ms].slice(-TIMED_FRAMES);
    const typical = (stage: keyof Analysis['ms']) => median(recent.map((ms) => ms[stage]));
    times.value = {
      detection: typical('detection'),
      landmarks: typical('landmarks'),
      segmentation: typical('segmentation'),
      rest: typical('rest'),
    };
  }
}

async function shrink(photo: ImageBitmap): Promise<ImageBitmap> {
  const scale = MAX_SIDE / Math.max(photo.width, photo.height);
  if (scale >= 1) return photo;
  const [resizeWidth, resizeHeight] = [Math.ceil(photo.width * scale), Math.ceil(photo.height * scale)];
  return createImageBitmap(photo, { resizeWidth, resizeHeight, resizeQuality: 'high' }).finally(() => photo.close());
}

/** Without a file, the sample. */
export function showPhoto(file?: File): void {
  feeding.start('Looking at the photo', `Can't use ${file?.name ?? 'the sample photo'}`, async ({ signal, report }) => {
    const blob = file ?? (await download('the photo', [SAMPLE_PHOTO], report))[0]!;
    const photo = await shrink(await decodePicture(blob));
    report({ label: 'Timing the models' });
    await analyseAll(new Array<ImageBitmap>(PHOTO_REPEATS).fill(photo), false, signal);
  });
}

/** It runs until `feeding` is stopped, or started again. */
export function showCamera(): void {
  feeding.start('Waiting for the camera', "Can't use the camera", async ({ signal }) => {
    const camera = await openCamera(signal);
    isCameraOn.value = true;
    const turnOff = () => (isCameraOn.value = false);
    signal.addEventListener('abort', turnOff);
    await analyseAll(framesOf(camera), true, signal).finally(() => signal.aborted || turnOff());
  });
}
