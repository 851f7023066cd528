interface Props {
  noun: string;
  first: number;
  size: number;
  count: number;
  onMove: (first: number) => void;
}

/** Steps through a long list, or goes straight to an index. */
export function Pager({ noun, first, size, count, onMove }: Props) {
  if (count <= size) return null;
  const moveTo = (index: number) => onMove(Math.max(Math.min(Math.floor(index) || 0, count - 1), 0));
  return (
    <div class="row pager">
      <button aria-label={`Previous ${noun}`} onClick={() => moveTo(first - size)}>
        ‹
      </button>
      <input
        type="number"
        aria-label={`Index of the first of the ${noun}`}
        value={first}
        onChange={({ currentTarget }) => moveTo(currentTarget.valueAsNumber)}
      />
      <span class="note">of {count.toLocaleString('en')}</span>
      <button aria-label={`Next ${noun}`} onClick={() => first + size < count && moveTo(first + size)}>
        ›
      </button>
    </div>
  );
}
