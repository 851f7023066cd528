import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Block, Diagram, Scope, View } from '../model/diagram.js';
import { Segments, Select } from '../shared/controls.js';
import { formatMs, formatShape } from '../shared/format.js';
import { Status } from '../shared/Status.js';
import { Task } from '../shared/task.js';
import { COLOURINGS, type Colouring, paletteFor } from './colouring.js';
import './graph.css';
import { GraphCanvas } from './GraphCanvas.js';
import type { Inspection } from './inspection.js';
import { type Layout, layOut } from './layout.js';
import { Search } from './Search.js';

const layouts = new WeakMap<Scope, Layout>();

function useLayout({ blocks, scopes }: Diagram, key: string): [Layout | undefined, Task] {
  const [task] = useState(() => new Task());
  const scope = scopes.get(key)!;
  useEffect(() => {
    if (layouts.has(scope)) return undefined;
    const inScope = [...blocks.values()].filter((block) => block.scope === key);
    task.start('Laying out', "Can't lay out the graph", async (attempt) => {
      layouts.set(scope, await layOut(inScope, attempt));
    });
    return () => task.stop();
  }, [scope]);
  return [task.progress.value ? undefined : layouts.get(scope), task];
}

export function GraphPanel({ inspection }: { inspection: Inspection }) {
  const { view, block: selected } = inspection.selection.value;
  const [diagram, scope] = [inspection.diagram.value, inspection.scope.value];
  const [colouring, times] = [inspection.colouring.value, inspection.times.value];
  const shapes = view === 'written' ? inspection.report.value?.shapes : undefined;
  const palette = useMemo(() => paletteFor(colouring, times), [colouring, times]);
  const [layout, layingOut] = useLayout(diagram, scope);
  const { title, owner } = diagram.scopes.get(scope)!;

  function captionOf({ id, info, backend = '' }: Block) {
    const shape = shapes?.get(id) ?? (info?.hasRank === false ? undefined : info?.shape);
    const time = times.has(id) ? formatMs(times.get(id)!) : '';
    const badge = colouring === 'time' ? time : colouring === 'backend' || view === 'optimized' ? backend : '';
    return { badge, shape: shape ? formatShape(shape) : '' };
  }

  return (
    <section class="card graph" aria-label="Graph">
      <div class="row">
        <Segments<View>
          label="View"
          options={{ written: 'As written', optimized: 'As optimized' }}
          value={view}
          onChange={(view) => inspection.switchTo(view)}
        />
        <Search diagram={diagram} onSelect={(block) => inspection.select(block)} />
        <Select<Colouring>
          label="Colour by"
          options={COLOURINGS}
          value={colouring}
          onChange={(value) => (inspection.colouring.value = value)}
        />
      </div>
      <div class="canvas">
        {layout && (
          <GraphCanvas
            layout={layout}
            palette={palette}
            selected={selected}
            captionOf={captionOf}
            onSelect={(block) => inspection.select(block)}
          />
        )}
        <Status task={layingOut} />
        {owner !== undefined && (
          <button class="leave" onClick={() => inspection.select(diagram.blocks.get(owner))}>
            ← Leave {title}
          </button>
        )}
      </div>
      <p class="row note">
        {palette.legend.map(([name, colour]) => (
          <span key={name} class="swatch" style={{ '--tint': colour }}>
            {name}
          </span>
        ))}
      </p>
    </section>
  );
}
