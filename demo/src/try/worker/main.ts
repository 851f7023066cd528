import { transfer } from 'comlink';
import { type Model, createRuntime } from 'weftnn';
import type { Point } from 'weftnn/image';
import { download } from '../../shared/download.js';
import { SAMPLE_MODELS } from '../../shared/samples.js';
import type { Report } from '../../shared/task.js';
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
}

const MAX_FACES = 8;
let models: [detector: TimedModel, mesher: TimedModel, segmenter: TimedModel];

const vision = {
  async load(report: Report): Promise<Pick<Model, 'threads' | 'threadsReason'>> {
    const urls = SAMPLE_MODELS.map(({ url }) => url);
    const downloading = download('the models', urls, report).finally(() => report({ label: 'Loading weftnn' }));
    // One runtime, so that the models share its threads.
    const [runtime, files] = await Promise.all([createRuntime(), downloading]);
    const loaded = await Promise.all(files.map((file) => runtime.load(file)));
    models = loaded.map((model) => new TimedModel(model)) as typeof models;
    const { threads, threadsReason } = loaded[0]!;
    return { threads, threadsReason };
  },

  async analyse(photo: ImageBitmap): Promise<Analysis> {
    const start = performance.now();
    const [detector, mesher, segmenter] = models;
    const faces = [];
    for (const face of (await findFaces(detector, photo)).slice(0, MAX_FACES)) {
      const landmarks = await findLandmarks(mesher, photo, face);
      if (landmarks) faces.push({ ...face, landmarks });
    }
    const mask = await createImageBitmap(await findPeople(segmenter, photo));
    photo.close();
    const [detection, landmarks, segmentation] = [detector.takeMs(), mesher.takeMs(), segmenter.takeMs()];
    const rest = Math.max(performance.now() - start - detection - landmarks - segmentation, 0);
    return transfer({ faces, mask, ms: { detection, landmarks, segmentation, rest } }, [mask]);
  },
};

export type Vision = typeof vision;
serve(vision);
