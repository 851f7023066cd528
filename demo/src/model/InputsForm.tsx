import type { PortInfo } from 'weftnn';
import { Field, Select } from '../shared/controls.js';
import { FileButton } from '../shared/files.js';
import { formatInfo, plural } from '../shared/format.js';
import { type InputPlan, pictureLayoutOf, withInput } from './input-plan.js';
import './inputs-form.css';
import type { OpenModel } from './open-model.js';

const SOURCES = { random: 'Random data', npy: 'A .npy file' };

function describeSource({ source, file }: InputPlan): string {
  return source === 'random'
    ? 'random data'
    : (file?.name ?? (source === 'picture' ? 'the sample photo' : 'no file yet'));
}

interface RowProps {
  port: PortInfo;
  plan: InputPlan;
  onChange: (change: Partial<InputPlan>) => void;
}

function InputRow({ port, plan, onChange }: RowProps) {
  const { source } = plan;
  const [lowLabel, highLabel] = source === 'picture' ? ['Black', 'White'] : ['From', 'To'];
  return (
    <div class="row" role="group" aria-label={`Input ${port.name}`}>
      <span class="grow">
        <strong>{port.name}</strong> <span class="muted">{formatInfo(port)}</span>
      </span>
      <Select<InputPlan['source']>
        label="Source"
        options={pictureLayoutOf(port) ? { picture: 'A picture', ...SOURCES } : SOURCES}
        value={source}
        onChange={(source) => onChange({ source, file: undefined })}
      />
      {source !== 'random' && (
        <FileButton accept={source === 'npy' ? '.npy' : 'image/*'} onFiles={([file]) => onChange({ file })}>
          {plan.file?.name ?? 'Choose a file'}
        </FileButton>
      )}
      {source !== 'npy' && (
        <span class="row">
          {port.hasRank === false && (
            <Field label="Shape" value={plan.shape} onInput={(shape) => onChange({ shape })} />
          )}
          <Field label={lowLabel} type="number" value={plan.low} onInput={(low) => onChange({ low })} />
          <Field label={highLabel} type="number" value={plan.high} onInput={(high) => onChange({ high })} />
        </span>
      )}
    </div>
  );
}

/** It unfolds if there are sizes to check, or files that could have gone to another input. */
export function InputsForm({ model: { inputs, plan } }: { model: OpenModel }) {
  const { sizes, inputs: plans } = plan.value;
  const setSize = (label: string, size: string) =>
    (plan.value = { ...plan.value, sizes: new Map(sizes).set(label, size) });
  return (
    <details class="inputs" open={sizes.size > 0 || (plans.length > 1 && plans.some(({ file }) => file))}>
      <summary>
        {plural(inputs.length, 'input')} <span class="muted">{[...new Set(plans.map(describeSource))].join(', ')}</span>
      </summary>
      {sizes.size > 0 && (
        <div class="row" role="group" aria-label="Open dimensions">
          <strong class="grow">Open dimensions</strong>
          {[...sizes].map(([label, size]) => (
            <Field key={label} label={label} type="number" value={size} onInput={(size) => setSize(label, size)} />
          ))}
        </div>
      )}
      <div class="input-rows">
        {inputs.map((port, i) => (
          <InputRow
            key={i}
            port={port}
            plan={plans[i]!}
            onChange={(change) => (plan.value = withInput(plan.value, i, change))}
          />
        ))}
      </div>
    </details>
  );
}
