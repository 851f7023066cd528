// What the models look at: the camera while it is on, and otherwise the last photo that could be read.
import { signal } from '@preact/signals';
import { download } from '../shared/download.js';
import { decodePicture } from '../shared/picture.js';
import { SAMPLE_PHOTO } from '../shared/samples.js';
import { Task } from '../shared/task.js';
import { lossOf, openCamera } from './camera.js';

/** Any more pixels would only be scaled away. */
const MAX_SIDE = 1280;

export const photo = signal<ImageBitmap>();
export const camera = signal<MediaStream>();
/** It stays true while the tab is hidden and the camera is let go. */
export const wantsCamera = signal(false);

// Each has its own task, so that a failure of one leaves the others' pictures on show.
export const fetchingSample = new Task();
export const readingPhoto = new Task();
export const filming = new Task();

async function readPhoto(file: Blob): Promise<ImageBitmap> {
  const whole = await decodePicture(file);
  const scale = MAX_SIDE / Math.max(whole.width, whole.height);
  if (scale >= 1) return whole;
  const [resizeWidth, resizeHeight] = [Math.ceil(whole.width * scale), Math.ceil(whole.height * scale)];
  return createImageBitmap(whole, { resizeWidth, resizeHeight, resizeQuality: 'high' }).finally(() => whole.close());
}

function showSample(): void {
  fetchingSample.start('Downloading the photo', "Can't show the sample photo", async ({ signal }) => {
    const sample = await readPhoto((await download('the photo', [SAMPLE_PHOTO]))[0]!);
    signal.throwIfAborted();
    photo.value = sample;
  });
}

export function showPhoto(file: File): void {
  readingPhoto.start(`Reading ${file.name}`, `Can't use ${file.name}`, async ({ signal }) => {
    const chosen = await readPhoto(file);
    signal.throwIfAborted();
    photo.value = chosen;
    fetchingSample.stop();
    stopCamera();
  });
}

export function startCamera(): void {
  readingPhoto.stop();
  wantsCamera.value = true;
  filming.start('Waiting for the camera', "Can't use the camera", async ({ signal }) => {
    try {
      await lossOf((camera.value = await openCamera(signal)));
    } finally {
      if (!signal.aborted) [camera.value, wantsCamera.value] = [undefined, false];
    }
  });
}

function releaseCamera(): void {
  filming.stop();
  camera.value = undefined;
}

export function stopCamera(): void {
  releaseCamera();
  wantsCamera.value = false;
}

function followVisibility(): void {
  if (!wantsCamera.value) return;
  if (document.hidden) releaseCamera();
  else startCamera();
}

/** For as long as Try is on show. Returns what ends it. */
export function openSources(): () => void {
  if (!photo.peek()) showSample();
  document.addEventListener('visibilitychange', followVisibility);
  return () => {
    document.removeEventListener('visibilitychange', followVisibility);
    stopCamera();
  };
}
