// Feeds the photo or the camera to the models, and holds the newest result.
import { effect, signal, untracked } from '@preact/signals';
import { type Remote, proxy } from 'comlink';
import type { Model } from 'weftnn';
import { CHOOSING_MS, type Device } from '../shared/device.js';
import { device } from '../shared/DeviceSwitch.js';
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
export const choices = signal<Analysis['choices']>([]);
export const loading = new Task();
export const feeding = new Task();

/** What the newest worker is for, and what ends it. */
let worker: { device: Device; life: AbortController } | undefined;

function loadModels(wanted: Device): void {
  if (wanted === worker?.device) return;
  loading.start('Loading the models', "Can't load the models", async ({ report }) => {
    worker?.life.abort();
    worker = { device: wanted, life: new AbortController() };
    [models.value, times.value, choices.value] = [undefined, undefined, []];
    const create = () => new Worker(new URL('./worker/main.ts', import.meta.url), { type: 'module' });
    const vision = await connect<Vision>(create, worker.life.signal);
    models.value = { vision, ...(await vision.load(wanted, proxy(report))) };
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
  const start = performance.now();
  for (let count = 0; ; count++) {
    const elapsed = performance.now() - start;
    const isTimed = count >= PHOTO_REPEATS || (count > 1 && elapsed > PHOTO_MS);
    const isChoosing = elapsed < CHOOSING_MS && choices.value.some(([, choice]) => choice.isChoosing);
    if (isTimed && !isChoosing) return;
    yield picture;
  }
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
    [times.value, choices.value] = [medianTimes(recent), made.choices];
  }
}

/** For as long as Try is on show. Returns what ends it. */
export function openStudio(): () => void {
  const stopLoading = device.subscribe(loadModels);
  const stopFeeding = effect(() => {
    const [loaded, source] = [models.value, camera.value ?? photo.value];
    if (!loaded || !source) return undefined;
    untracked(() =>
      feeding.start('Timing the models', "Can't run the models", ({ signal }) => feed(loaded.vision, source, signal)),
    );
    return () => feeding.stop();
  });
  return () => {
    stopLoading();
    stopFeeding();
  };
}
