import { effect, signal, untracked } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { openFiles } from '../model/open-model.js';
import { Code } from '../shared/Code.js';
import { Alert, Status } from '../shared/Status.js';
import { Task } from '../shared/task.js';
import { connect } from '../shared/workers.js';
import './builder.css';
import { Cells } from './Cells.js';
import { type Design, KINDS, type Kind, type Step, newStep } from './design.js';
import { InputEditor, StepEditor } from './editors.js';
import { EXAMPLES } from './examples.js';
import type { Evaluator, Outcome } from './worker.js';

const design = signal<Design>(EXAMPLES.ReLU);
const outcome = signal<Outcome>();
const evaluating = new Task();
const connecting = connect<Evaluator>(new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' }));

effect(() => {
  const wanted = design.value;
  untracked(() =>
    evaluating.start('Loading weftnn', "Can't run the network", async ({ signal }) => {
      const result = await (await connecting).evaluate(wanted);
      signal.throwIfAborted();
      outcome.value = result;
    }),
  );
});

const edit = (change: Partial<Design>) => (design.value = { ...design.value, ...change });
const editSteps = (change: (steps: Step[]) => Step[]) => edit({ steps: change(design.value.steps) });

function inspect(file: Uint8Array<ArrayBuffer>): void {
  openFiles([new File([file], 'network.weft')]);
  location.hash = '#inspect';
}

/** An editor beside what comes of it. The input's position is 0. */
function Stage({ position, label, children }: { position: number; label: string; children: ComponentChildren }) {
  const { tensors = [], error } = outcome.value ?? {};
  const tensor = tensors[position];
  return (
    <li class="card stage" aria-label={label}>
      <div class="stack">{children}</div>
      {tensor && <Cells tensor={tensor} />}
      {position === tensors.length && <Alert>{error}</Alert>}
    </li>
  );
}

export function Builder() {
  const { code, file } = outcome.value ?? {};
  return (
    <>
      <div class="row">
        <hgroup>
          <h1>Build a network</h1>
          <p>Change any number or layer, and watch the values flow through.</p>
        </hgroup>
        <div class="row" role="group" aria-label="Examples">
          {Object.entries(EXAMPLES).map(([name, example]) => (
            <button key={name} onClick={() => (design.value = example)}>
              {name}
            </button>
          ))}
          <button class="primary" disabled={!file} onClick={() => inspect(file!)}>
            Open in Inspect
          </button>
        </div>
      </div>
      {(!outcome.value || evaluating.error.value) && <Status task={evaluating} />}
      <div class="builder">
        <div class="stack">
          <ol class="stages">
            <Stage position={0} label="Input">
              <InputEditor design={design.value} onChange={edit} />
            </Stage>
            {design.value.steps.map((step, i) => (
              <Stage key={step.key} position={i + 1} label={`Layer ${i + 1}`}>
                <StepEditor
                  step={step}
                  onChange={(change) => editSteps((steps) => steps.with(i, { ...step, ...change }))}
                  onMove={(by) => editSteps((steps) => steps.toSpliced(i, 1).toSpliced(Math.max(i + by, 0), 0, step))}
                  onRemove={() => editSteps((steps) => steps.toSpliced(i, 1))}
                />
              </Stage>
            ))}
          </ol>
          <div class="row" role="group" aria-label="Add a layer">
            {(Object.keys(KINDS) as Kind[]).map((kind) => (
              <button key={kind} onClick={() => editSteps((steps) => [...steps, newStep(kind)])}>
                + {KINDS[kind].title}
              </button>
            ))}
          </div>
        </div>
        {code && <Code title="The JavaScript" text={code} />}
      </div>
    </>
  );
}
