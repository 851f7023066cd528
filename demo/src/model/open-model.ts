// The one model that Inspect and Race share. It lives in a worker, which ends when the next one has opened.
import { type Signal, signal } from '@preact/signals';
import { download } from '../shared/download.js';
import { SAMPLE_MODELS, type SampleModel } from '../shared/samples.js';
import { type Attempt, Task } from '../shared/task.js';
import { type Plan, defaultPlan, sourceOf, withInput } from './input-plan.js';
import { ModelWorker } from './model-worker.js';
import type { Description, Diagrams, ModelFiles } from './worker/examiner.js';

export interface OpenModel extends Omit<Description, 'diagrams'> {
  diagrams: Signal<Diagrams>;
  files: ModelFiles;
  sample?: SampleModel;
  worker: ModelWorker;
  plan: Signal<Plan>;
}

const MODEL_EXTENSION = /\.(onnx|tflite|armnn|weft)$/i;

export const isOnnx = ({ files }: OpenModel) => /\.onnx$/i.test(files.model.name);

/** Makes one thing for each model, when it is first asked for. */
export function keptFor<T>(make: (model: OpenModel) => T): (model: OpenModel) => T {
  const made = new WeakMap<OpenModel, T>();
  return (model) => made.get(model) ?? made.set(model, make(model)).get(model)!;
}

export const currentModel = signal<OpenModel>();
export const opening = new Task();
export const takingInputs = new Task();

async function open(files: ModelFiles, attempt: Attempt, sample?: SampleModel): Promise<OpenModel> {
  attempt.signal.throwIfAborted();
  const worker = new ModelWorker(files);
  attempt.signal.addEventListener('abort', () => worker.end());
  const description = await worker.open(attempt.report);
  const plan = signal(defaultPlan(description.inputs, sample?.range));
  return { ...description, diagrams: signal(description.diagrams), files, sample, worker, plan };
}

function show(model: OpenModel): void {
  currentModel.peek()?.worker.end();
  currentModel.value = model;
}

/** It waits for a model that is still opening, and takes all of the files or none. */
function takeInputs(files: File[]): void {
  if (files.length === 0) return;
  const names = files.map(({ name }) => name).join(', ');
  takingInputs.start(`Reading ${names}`, `Can't use ${names}`, async ({ signal }) => {
    if (opening.progress.value && !(await opening.succeeds())) return;
    if (!currentModel.value) throw new Error('open a model first.');
    const { worker, plan } = currentModel.value;
    const indices = await worker.ask((examiner) => examiner.matchFiles(files));
    signal.throwIfAborted();
    const give = (next: Plan, file: File, i: number) => withInput(next, indices[i]!, { source: sourceOf(file), file });
    plan.value = files.reduce(give, plan.value);
  });
}

/** Pictures and .npy files are inputs, for the model that comes with them or else the open one. Others are external data. */
export function openFiles(files: [File, ...File[]]): void {
  const [inputs, rest] = [files.filter(sourceOf), files.filter((file) => !sourceOf(file))];
  const [model = rest[0], ...otherModels] = rest.filter(({ name }) => MODEL_EXTENSION.test(name));
  if (!model) {
    if (opening.error.peek()) opening.stop();
    return takeInputs(inputs);
  }
  takingInputs.stop();
  opening.start(`Opening ${model.name}`, `Can't open ${model.name}`, async (attempt) => {
    if (otherModels[0]) throw new Error(`it came with ${otherModels[0].name}. Open one model at a time.`);
    show(await open({ model, data: rest.filter((file) => file !== model) }, attempt));
    takeInputs(inputs);
  });
}

export function openSample(sample: SampleModel): void {
  const { fileName, url } = sample;
  takingInputs.stop();
  if (currentModel.peek()?.sample === sample) return opening.stop();
  opening.start(`Opening ${fileName}`, `Can't open ${fileName}`, async (attempt) => {
    const parts = await download(fileName, [url], attempt.report);
    show(await open({ model: new File(parts, fileName), data: [] }, attempt, sample));
  });
}

export function openSampleIfEmpty(): void {
  if (!currentModel.peek() && !opening.progress.peek()) openSample(SAMPLE_MODELS.detection);
}
