import type { Block } from '../model/diagram.js';
import { Facts, Select } from '../shared/controls.js';
import { formatMs } from '../shared/format.js';
import type { Inspection } from './inspection.js';
import { TensorPanel } from './TensorPanel.js';

const MAX_LINKS = 30;

function Counterparts({ inspection, block }: { inspection: Inspection; block: Block }) {
  const other = inspection.view.value === 'written' ? 'optimized' : 'written';
  const counterparts = block.counterparts.map((id) => inspection.model.diagrams.value[other].blocks.get(id)!);
  if (counterparts.length === 0) {
    return (
      <p class="note">{other === 'optimized' ? 'The optimizer removed or rewrote it.' : 'The optimizer added it.'}</p>
    );
  }
  const heading = other === 'optimized' ? 'Runs in' : 'Does the work of';
  return (
    <div class="links" role="group" aria-label={heading}>
      <h3>{heading}</h3>
      {counterparts.slice(0, MAX_LINKS).map((each) => (
        <button key={each.id} class="link" onClick={() => inspection.select(each, other)}>
          {each.title} <span class="muted">{other === 'optimized' ? `on ${each.backend}` : each.name}</span>
        </button>
      ))}
      {counterparts.length > MAX_LINKS && <p class="note">and {counterparts.length - MAX_LINKS} more</p>}
    </div>
  );
}

export function LayerPanel({ inspection }: { inspection: Inspection }) {
  const { view, block, slot } = inspection.selection.value;
  if (!block) return null;
  const report = inspection.report.value;
  const ms = inspection.times.value.get(block.id);
  const tensor = block.tensors[slot];
  return (
    <section class="card layer" aria-label="Layer" tabindex={0}>
      <hgroup>
        <h2 title={block.name}>{block.name || 'Unnamed layer'}</h2>
        <p>
          {[...new Set([block.title, block.work]), block.backend, ms !== undefined && formatMs(ms)]
            .filter(Boolean)
            .join(' · ')}
        </p>
      </hgroup>
      {block.subgraphs.length > 0 && (
        <div class="row">
          {block.subgraphs.map((key) => (
            <button key={key} onClick={() => inspection.enter(key)}>
              Enter {inspection.diagram.value.scopes.get(key)!.title}
            </button>
          ))}
        </div>
      )}
      {block.family !== 'port' && <Counterparts inspection={inspection} block={block} />}
      {block.tensors.length > 1 && (
        <Select<string>
          label="Output"
          options={Object.fromEntries(block.tensors.map(({ name }, i) => [i, `${i}: ${name}`]))}
          value={String(slot)}
          onChange={(slot) => inspection.select(block, view, Number(slot))}
        />
      )}
      {tensor && report && (
        <TensorPanel key={`${tensor.guid} ${tensor.slot}`} model={inspection.model} run={report} id={tensor} />
      )}
      {tensor && !report && <p class="note">Its tensor shows here once the model has run on these inputs.</p>}
      {block.fields.length > 0 && <h3>Settings</h3>}
      <Facts kind="pairs" items={block.fields} />
    </section>
  );
}
