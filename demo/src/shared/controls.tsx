import { useId } from 'preact/hooks';

interface ChoiceProps<T> {
  label: string;
  /** The text for each value. */
  options: Readonly<Partial<Record<T & string, string>>>;
  value: T;
  onChange: (value: T) => void;
}

const entriesOf = <T extends string>(options: ChoiceProps<T>['options']) => Object.entries(options) as [T, string][];

/** A few choices, all on view. */
export function Segments<T extends string>({
  label,
  options,
  value,
  onChange,
  disabled,
}: ChoiceProps<T> & { disabled?: T[] }) {
  const name = useId();
  return (
    <div class="segments" role="radiogroup" aria-label={label}>
      {entriesOf(options).map(([option, text]) => (
        <label key={option}>
          <input
            type="radio"
            name={name}
            checked={option === value}
            disabled={disabled?.includes(option)}
            onChange={() => onChange(option)}
          />
          {text}
        </label>
      ))}
    </div>
  );
}

export function Select<T extends string>({ label, options, value, onChange }: ChoiceProps<T>) {
  const id = useId();
  return (
    <span class="field">
      <label for={id}>{label}</label>
      <select id={id} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value as T)}>
        {entriesOf(options).map(([option, text]) => (
          <option key={option} value={option}>
            {text}
          </option>
        ))}
      </select>
    </span>
  );
}

interface FieldProps {
  label: string;
  type?: 'text' | 'number';
  value: string;
  onInput: (text: string) => void;
}

export function Field({ label, type = 'text', value, onInput }: FieldProps) {
  const kind = type === 'number' ? ({ type, step: 'any' } as const) : { type, spellcheck: false };
  return (
    <label class="field">
      {label}
      <input {...kind} value={value} onInput={({ currentTarget }) => onInput(currentTarget.value)} />
    </label>
  );
}

/** Named figures or facts. Those without a value are left out. */
export function Facts({ kind, items }: { kind: 'figures' | 'pairs'; items: [string, string | undefined][] }) {
  return (
    <dl class={kind}>
      {items.map(
        ([term, value], i) =>
          value !== undefined && (
            <div key={i}>
              <dt>{term}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
