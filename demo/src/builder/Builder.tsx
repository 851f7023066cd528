import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import { openFiles } from '../model/open-model.js';
import { Code } from '../shared/Code.js';
import { Alert, Status } from '../shared/Status.js';
import './builder.css';
import { Cells } from './Cells.js';
import { KINDS, type Kind, type Step, newStep, numbersOf } from './design.js';
import { InputEditor, StepEditor } from './editors.js';
import { evaluating, outcome } from './evaluation.js';
import { EXAMPLES } from './examples.js';
import { canRedo, canUndo, design, edit, redo, undo } from './history.js';

const editSteps = (change: (steps: Step[]) => Step[], field?: string) =>
  edit({ steps: change(design.value.steps) }, field);

/** The input's position is 0. */
const labelOf = (position: number) => (position === 0 ? 'Input' : `Layer ${position}`);

function inspect(files: [File, File]): void {
  openFiles(files);
  location.hash = '#inspect';
}

function undoByKeys(event: KeyboardEvent): void {
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== 'z') return;
  event.preventDefault();
  if (event.shiftKey) redo();
  else undo();
}

/** An editor beside what comes of it. */
function Stage({ position, children }: { position: number; children: ComponentChildren }) {
  const { tensors = [], error } = outcome.value ?? {};
  const tensor = tensors[position];
  return (
    <li class="card stage" aria-label={labelOf(position)}>
      <div class="stack">{children}</div>
      {tensor && <Cells tensor={tensor} />}
      {position === tensors.length && <Alert>{error}</Alert>}
      {position > tensors.length && error && <p class="note">It has no values until the error above is fixed.</p>}
    </li>
  );
}

function Stages() {
  return (
    <ol class="stages">
      <Stage position={0}>
        <InputEditor design={design.value} onChange={(change) => edit(change, Object.keys(change).join())} />
      </Stage>
      {design.value.steps.map((step, i) => (
        <Stage key={step.key} position={i + 1}>
          <StepEditor
            step={{ ...step, numbers: numbersOf(step, outcome.value?.tensors[i]?.shape) }}
            onChange={(change) =>
              editSteps((steps) => steps.with(i, { ...step, ...change }), [step.key, ...Object.keys(change)].join())
            }
            onMove={(by) => editSteps((steps) => steps.toSpliced(i, 1).toSpliced(Math.max(i + by, 0), 0, step))}
            onRemove={() => editSteps((steps) => steps.toSpliced(i, 1))}
          />
        </Stage>
      ))}
    </ol>
  );
}

export function Builder() {
  const { whole, error, tensors = [] } = outcome.value ?? {};
  useEffect(() => {
    addEventListener('keydown', undoByKeys);
    return () => removeEventListener('keydown', undoByKeys);
  }, []);
  return (
    <>
      <div class="row">
        <hgroup>
          <h1>Build a network</h1>
          <p>Change any number or layer, and watch the values flow through.</p>
        </hgroup>
        <div class="row" role="group" aria-label="Examples">
          {Object.entries(EXAMPLES).map(([name, example]) => (
            <button key={name} onClick={() => edit(example)}>
              {name}
            </button>
          ))}
        </div>
        <div class="row">
          <button disabled={!canUndo.value} onClick={undo}>
            Undo
          </button>
          <button disabled={!canRedo.value} onClick={redo}>
            Redo
          </button>
          <button class="primary" disabled={!whole} onClick={() => inspect(whole!.files)}>
            Open in Inspect
          </button>
        </div>
      </div>
      {!outcome.value && <Status task={evaluating} />}
      <div class="builder">
        <div class="stack">
          <Stages />
          <div class="row" role="group" aria-label="Add a layer">
            {(Object.keys(KINDS) as Kind[]).map((kind) => (
              <button key={kind} onClick={() => editSteps((steps) => [...steps, newStep(kind)])}>
                + {KINDS[kind].title}
              </button>
            ))}
          </div>
        </div>
        {whole && <Code title="The JavaScript" text={whole.code} />}
        {error && (
          <p class="card code muted">
            Fix the error in {labelOf(tensors.length)} to get the JavaScript, or to open the network in Inspect.
          </p>
        )}
      </div>
    </>
  );
}
