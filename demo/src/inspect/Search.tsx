import { useRef, useState } from 'preact/hooks';
import type { Block, Diagram } from '../model/diagram.js';
import { plural } from '../shared/format.js';

const MAX_SHOWN = 30;

function find({ blocks }: Diagram, query: string): Block[] {
  const wanted = query.trim().toLowerCase();
  const textOf = ({ name, title, work, tensors }: Block) =>
    [name, title, work, ...tensors.map((tensor) => tensor.name)].join('\n');
  const isExact = ({ name }: Block) => Number(name.toLowerCase() === wanted);
  return [...blocks.values()]
    .filter((block) => textOf(block).toLowerCase().includes(wanted))
    .sort((a, b) => isExact(b) - isExact(a));
}

/** It looks in subgraphs too. Enter takes the first match, and Tab reaches the others. */
export function Search({ diagram, onSelect }: { diagram: Diagram; onSelect: (block: Block) => void }) {
  const [query, setQuery] = useState('');
  const input = useRef<HTMLInputElement>(null);
  const matches = query ? find(diagram, query) : [];

  function choose(block: Block | undefined) {
    if (!block) return;
    onSelect(block);
    setQuery('');
    input.current!.focus();
  }

  return (
    <div class="search" role="search">
      <input
        ref={input}
        type="search"
        aria-label="Find a layer"
        placeholder="Find a layer or tensor"
        value={query}
        onInput={({ currentTarget }) => setQuery(currentTarget.value)}
        onKeyDown={({ key }) => key === 'Enter' && choose(matches[0])}
      />
      {query && (
        <div class="matches">
          <p class="note" role="status">
            {plural(matches.length, 'layer')} found
          </p>
          {matches.slice(0, MAX_SHOWN).map((block) => (
            <button key={block.id} class="link" onClick={() => choose(block)}>
              {block.name} <span class="muted">{block.title}</span>
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
