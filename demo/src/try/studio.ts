// Feeds the photo or the camera to the models, and holds the newest result.
import { effect, signal, untracked } from '@preact/signals';
import { type Remote, proxy } from 'comlink';
import type { Model } from 'weftnn';
import { median } from '../shared/numbers.js';
import { Task } from '../shared/task.js';
import { connect } from '../shared/workers.js';
import { framesOf } from './camera.js';
import { camera, photo } from './sources.js';
import type { Analysis, Vision } from './worker/main.js';

export interface Scene extends Analysis {
  picture: ImageBitmap;
  isLive: boolean;
}

interface Models extends Pick<Model, 'threads' | 'threadsReason'> {
  vision: Remote<Vision>;
}

/** The times shown are the medians of this many frames. */
const TIMED_FRAMES = 15;
/** The first runs are slow, until the browser has optimized the kernels. */
const PHOTO_REPEATS = 40;
/** A group, or a slow device, gets fewer. */
const PHOTO_MS = 2000;

export const models = signal<Models>();
export const scene = signal<Scene>();
export const times = signal<Analysis['ms']>();
export const loading = new Task();
export const feeding = new Task();

function loadModels(): void {
  loading.start('Loading the models', "Can't load the models", async ({ signal, report }) => {
    const create = () => new Worker(new URL('./worker/main.ts', import.meta.url), { type: 'module' });
    const vision = await connect<Vision>(create, signal);
    models.value = { vision, ...(await vision.load(proxy(report))) };
  });
}

/** A camera makes bitmaps faster than they would be collected. */
function discard({ picture, mask, isLive }: Scene): void {
  mask.close();
  if (isLive) picture.close();
}

function medianTimes(recent: Analysis['ms'][]): Analysis['ms'] {
  const typical = (stage: keyof Analysis['ms']) => median(recent.map((ms) => ms[stage]));
  return {
    detection: typical('detection'),
    landmarks: typical('landmarks'),
    segmentation: typical('segmentation'),
    rest: typical('rest'),
  };
}

function* repeatsOf(picture: ImageBitmap): Generator<ImageBitmap> {
  const end = performance.now() + PHOTO_MS;
  for (let count = 0; count < 2 || (count < PHOTO_REPEATS && performance.now() < end); count++) yield picture;
}

async function feed(vision: Remote<Vision>, source: MediaStream | ImageBitmap, signal: AbortSignal) {
  const isLive = source instanceof MediaStream;
  let recent: Analysis['ms'][] = [];
  for await (const picture of isLive ? framesOf(source, signal) : repeatsOf(source)) {
    const made = { ...(await vision.analyse(picture)), picture, isLive };
    const isNews = !signal.aborted && (isLive || recent.length === 0);
    const spare = isNews ? scene.value : made;
    if (isNews) scene.value = made;
    if (spare) discard(spare);
    signal.throwIfAborted();
    recent = [...recent, made.ms].slice(-TIMED_FRAMES);
    times.value = medianTimes(recent);
  }
}

/** For as long as Try is on show. Returns what ends it. */
export function openStudio(): () => void {
  if (!models.peek() && !loading.progress.peek()) loadModels();
  return effect(() => {
    const [loaded, source] = [models.value, camera.value ?? photo.value];
    if (!loaded || !source) return undefined;
    untracked(() =>
      feeding.start('Timing the models', "Can't run the models", ({ signal }) => feed(loaded.vision, source, signal)),
    );
    return () => feeding.stop();
  });
}
