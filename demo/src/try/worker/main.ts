import { transfer } from 'comlink';
import type { Model } from 'weftnn';
import type { Point } from 'weftnn/image';
import { BACKENDS, type Choice, type Device } from '../../shared/device.js';
import { download } from '../../shared/download.js';
import { startRuntime } from '../../shared/runtime.js';
import { FULL_RANGE_DETECTOR, SAMPLE_MODELS } from '../../shared/samples.js';
import type { Report } from '../../shared/task.js';
import { Turns } from '../../shared/turns.js';
import { serve } from '../../shared/workers.js';
import { type Face, findFaces } from './blazeface.js';
import { findLandmarks } from './landmarks.js';
import { findPeople } from './segmentation.js';
import { TimedModel } from './timed-model.js';

export interface Analysis {
  faces: (Face & { landmarks: Point[] })[];
  mask: ImageBitmap;
  /** Each model's runs, and the scaling and decoding around them. */
  ms: Record<'detection' | 'landmarks' | 'segmentation' | 'rest', number>;
  /** Where each model runs, by its name. */
  choices: [string, Choice][];
}

const URLS = [
  SAMPLE_MODELS.detection.url,
  FULL_RANGE_DETECTOR,
  SAMPLE_MODELS.landmarks.url,
  SAMPLE_MODELS.segmentation.url,
];
const NAMES = ['near faces', 'far faces', 'landmarks', 'segmentation'];
let models: [shortRange: TimedModel, fullRange: TimedModel, mesher: TimedModel, segmenter: TimedModel];

const turns = new Turns();

async function analyse(photo: ImageBitmap): Promise<Analysis> {
  const start = performance.now();
  const [shortRange, fullRange, mesher, segmenter] = models;
  const faces = [];
  for (const face of await findFaces({ shortRange, fullRange }, photo)) {
    const landmarks = await findLandmarks(mesher, photo, face);
    if (landmarks) faces.push({ ...face, landmarks });
  }
  const mask = await createImageBitmap(await findPeople(segmenter, photo));
  photo.close();
  const detection = shortRange.takeMs() + fullRange.takeMs();
  const [landmarks, segmentation] = [mesher.takeMs(), segmenter.takeMs()];
  const rest = Math.max(performance.now() - start - detection - landmarks - segmentation, 0);
  const choices = models.map(({ choice }, i): [string, Choice] => [NAMES[i]!, choice]);
  return transfer({ faces, mask, choices, ms: { detection, landmarks, segmentation, rest } }, [mask]);
}

const vision = {
  async load(device: Device, report: Report): Promise<Pick<Model, 'threads' | 'threadsReason'>> {
    const downloading = download('the models', URLS, report).finally(() => report({ label: 'Loading weftnn' }));
    // One runtime, so that the models share its threads.
    const [runtime, files] = await Promise.all([startRuntime(), downloading]);
    const loaded = await Promise.all(files.map((file) => runtime.load(file, { backends: BACKENDS[device] })));
    models = loaded.map((model) => new TimedModel(model)) as typeof models;
    const { threads, threadsReason } = loaded[0]!;
    return { threads, threadsReason };
  },

  /** A frame that was given up may still be at work, and would mix its times with this one's. */
  analyse: (photo: ImageBitmap) => turns.take(() => analyse(photo)),
};

export type Vision = typeof vision;
serve(vision);
