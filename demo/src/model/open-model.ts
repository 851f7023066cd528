// The one model that Inspect and Race share. It lives in a worker, which ends when the next one has opened.
import { type Signal, signal } from '@preact/signals';
import { type Remote, proxy } from 'comlink';
import { download } from '../shared/download.js';
import { SAMPLE_MODELS, type SampleModel } from '../shared/samples.js';
import { type Attempt, Task } from '../shared/task.js';
import { connect } from '../shared/workers.js';
import { type Plan, defaultPlan } from './input-plan.js';
import type { Description, Examiner, ModelFiles } from './worker/examiner.js';

export interface OpenModel extends Description {
  files: ModelFiles;
  examiner: Remote<Examiner>;
  plan: Signal<Plan>;
}

const MODEL_EXTENSION = /\.(onnx|tflite|armnn|weft)$/i;

export const isOnnx = ({ files }: OpenModel) => /\.onnx$/i.test(files.model.name);

export const currentModel = signal<OpenModel>();
export const opening = new Task();
let currentLife: AbortController | undefined;

async function open(files: ModelFiles, attempt: Attempt, black?: number) {
  attempt.signal.throwIfAborted();
  const life = new AbortController();
  attempt.signal.addEventListener('abort', () => life.abort());
  try {
    const worker = new Worker(new URL('./worker/main.ts', import.meta.url), { type: 'module' });
    const examiner = await connect<Examiner>(worker, life.signal);
    const description = await examiner.open(files, proxy(attempt.report));
    const plan = signal(defaultPlan(description.inputs, black));
    currentLife?.abort();
    currentLife = life;
    currentModel.value = { ...description, files, examiner, plan };
  } catch (error) {
    life.abort();
    throw error;
  }
}

/** The files beside the model are its external data. */
export function openFiles(files: [File, ...File[]]): void {
  const model = files.find(({ name }) => MODEL_EXTENSION.test(name)) ?? files[0];
  const data = files.filter((file) => file !== model);
  opening.start(`Opening ${model.name}`, `Can't open ${model.name}`, (attempt) => open({ model, data }, attempt));
}

export function openSample({ fileName, url, black }: SampleModel): void {
  opening.start(`Opening ${fileName}`, `Can't open ${fileName}`, async (attempt) => {
    const parts = await download(fileName, [url], attempt.report);
    await open({ model: new File(parts, fileName), data: [] }, attempt, black);
  });
}

export function openSampleIfEmpty(): void {
  if (!currentModel.peek() && !opening.progress.peek()) openSample(SAMPLE_MODELS[0]);
}
