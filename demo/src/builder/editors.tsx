import { Field, Select } from '../shared/controls.js';
import { type Design, KINDS, type Step } from './design.js';

function Numbers({ label, text, onInput }: { label: string; text: string; onInput: (text: string) => void }) {
  return (
    <textarea
      aria-label={label}
      title={label}
      rows={text.split('\n').length}
      spellcheck={false}
      value={text}
      onInput={({ currentTarget }) => onInput(currentTarget.value)}
    />
  );
}

export function InputEditor({ design, onChange }: { design: Design; onChange: (change: Partial<Design>) => void }) {
  return (
    <>
      <h2>Input</h2>
      <Select<Design['reading']>
        label="Read as"
        options={{ features: 'rows of features', picture: 'a picture' }}
        value={design.reading}
        onChange={(reading) => onChange({ reading })}
      />
      <Numbers label="Input values" text={design.values} onInput={(values) => onChange({ values })} />
    </>
  );
}

interface StepProps {
  step: Required<Step>;
  onChange: (change: Partial<Step>) => void;
  onMove: (by: -1 | 1) => void;
  onRemove: () => void;
}

/** The first click of two puts another layer's button under the pointer. */
const once =
  (act: () => void) =>
  ({ detail }: MouseEvent) =>
    detail <= 1 && act();

export function StepEditor({ step, onChange, onMove, onRemove }: StepProps) {
  const { title, choices, numbers } = KINDS[step.kind];
  return (
    <>
      <div class="row tools">
        <h2>{title}</h2>
        <button aria-label="Move up" onClick={once(() => onMove(-1))}>
          ↑
        </button>
        <button aria-label="Move down" onClick={once(() => onMove(1))}>
          ↓
        </button>
        <button aria-label="Remove" onClick={once(onRemove)}>
          ×
        </button>
      </div>
      <div class="row">
        <Field label="Name" value={step.name} onInput={(name) => onChange({ name })} />
        {choices && (
          <Select<string>
            label="Kind"
            options={Object.fromEntries(choices.map((choice) => [choice, choice]))}
            value={step.choice}
            onChange={(choice) => onChange({ choice })}
          />
        )}
      </div>
      {numbers && <p class="note">{numbers.label}</p>}
      {numbers && <Numbers label={numbers.label} text={step.numbers} onInput={(numbers) => onChange({ numbers })} />}
    </>
  );
}
