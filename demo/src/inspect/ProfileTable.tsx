import { useState } from 'preact/hooks';
import type { LayerProfile } from 'weftnn';
import type { RunReport } from '../model/worker/examiner.js';
import { formatBytes, formatCount, formatMs, plural } from '../shared/format.js';
import type { Inspection } from './inspection.js';
import { Pager } from './Pager.js';

const PAGE = 15;
const COLUMNS = {
  name: 'Layer',
  durationMs: 'Time',
  type: 'Work',
  backend: 'Backend',
  multiplyAdds: 'Multiply-adds',
  bytes: 'Memory traffic',
  startMs: 'Start',
};
type Column = keyof typeof COLUMNS;

const TEXT_COLUMNS: Column[] = ['name', 'type', 'backend'];

const collator = new Intl.Collator('en', { numeric: true });
const ascending = (column: Column) => (a: LayerProfile, b: LayerProfile) =>
  TEXT_COLUMNS.includes(column)
    ? collator.compare(String(a[column]), String(b[column]))
    : Number(a[column]) - Number(b[column]);

export function ProfileTable({
  inspection,
  report: { profile, ms, runs },
}: {
  inspection: Inspection;
  report: RunReport;
}) {
  const [order, setOrder] = useState<{ column: Column; isDescending: boolean }>({
    column: 'durationMs',
    isDescending: true,
  });
  const [wantedFirst, setFirst] = useState(0);
  const first = wantedFirst < profile.length ? wantedFirst : 0;
  const workloads = inspection.model.diagrams.value.optimized.blocks;
  const rows = profile
    .map((row) => ({ ...row, type: workloads.get(row.layerGuid)?.title ?? row.type }))
    .sort(ascending(order.column));
  if (order.isDescending) rows.reverse();
  const longest = profile.reduce((most, { durationMs }) => Math.max(most, durationMs), Number.MIN_VALUE);

  function sortBy(column: Column) {
    const isAmount = column !== 'startMs' && !TEXT_COLUMNS.includes(column);
    setOrder({ column, isDescending: column === order.column ? !order.isDescending : isAmount });
    setFirst(0);
  }

  function show(id: number) {
    const block = inspection.blockOfWorkload(id);
    if (block) inspection.select(block);
    else inspection.select(workloads.get(id), 'optimized');
    document.querySelector('.workbench')!.scrollIntoView({ block: 'nearest' });
  }

  return (
    <section class="card profile" aria-label="Profile">
      <div class="row">
        <h2>Profile</h2>
        <p class="note">The mean of {plural(runs, 'run')}</p>
        <Pager noun="rows" first={first} size={PAGE} count={rows.length} onMove={setFirst} />
      </div>
      <div class="scrolls">
        <table>
          <thead>
            <tr>
              {(Object.keys(COLUMNS) as Column[]).map((column) => (
                <th
                  key={column}
                  class={TEXT_COLUMNS.includes(column) ? 'words' : undefined}
                  colspan={column === 'durationMs' ? 2 : 1}
                  aria-sort={column === order.column ? (order.isDescending ? 'descending' : 'ascending') : undefined}
                >
                  <button class="link" onClick={() => sortBy(column)}>
                    {COLUMNS[column]}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(first, first + PAGE).map((row) => (
              <tr key={row.layerGuid}>
                <td>
                  <button class="link" title={row.name} onClick={() => show(row.layerGuid)}>
                    {row.name || 'Unnamed layer'}
                  </button>
                </td>
                <td>{formatMs(row.durationMs)}</td>
                <td>
                  <span class="share">
                    <span class="bar" style={{ width: `${(5 * row.durationMs) / longest}rem` }} />
                    {((100 * row.durationMs) / (ms || 1)).toFixed(1)}%
                  </span>
                </td>
                <td class="words">{row.type}</td>
                <td class="words">{row.backend}</td>
                <td>{formatCount(row.multiplyAdds)}</td>
                <td>{formatBytes(row.bytes)}</td>
                <td>{formatMs(row.startMs)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
