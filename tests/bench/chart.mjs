// Draws docs/performance.svg from the tables of models in docs/performance.md.
import { readFileSync, writeFileSync } from 'node:fs';

const page = new URL('../../docs/performance.md', import.meta.url);
const ROW_HEIGHT = 16;
const LABEL_WIDTH = 280;
const PANEL_WIDTH = 230;
const TOP = 44;
const PANELS = [
  { title: 'Speed-up over the peer', unit: 'x', column: 3, mark: 1, end: 7, colour: '#2f6fde' },
  { title: 'First result, sooner by', unit: 'x', column: 6, mark: 1, end: 7, colour: '#1f9d6b' },
];

const text = (x, y, content, style = '') => `<text x="${x}" y="${y}" ${style}>${content}</text>`;

/** Bars past the end are cut, and keep their true figure. */
function drawPanel({ title, unit, column, mark, end, colour }, left, rows) {
  const widthOf = (value) => Math.round((Math.min(value, end) / end) * (PANEL_WIDTH - 60));
  const bars = rows.map((cells, i) => {
    const [width, y] = [widthOf(parseFloat(cells[column])), TOP + i * ROW_HEIGHT];
    return `<rect x="${left}" y="${y}" width="${width}" height="11" fill="${colour}"/>${text(left + width + 4, y + 10, cells[column])}`;
  });
  const x = left + widthOf(mark);
  const line = `<path d="M${x} ${TOP - 4}v${rows.length * ROW_HEIGHT + 4}" stroke="#222" stroke-opacity=".4"/>`;
  return [
    text(left, 18, title, 'font-weight="bold"'),
    text(x, TOP - 8, mark + unit, 'text-anchor="middle"'),
    ...bars,
    line,
  ];
}

const rows = readFileSync(page, 'utf8')
  .split('\n')
  .filter((line) => /x \| \d+ \| \d+ \| [\d.]+x \|$/.test(line))
  .map((line) => line.slice(2, -2).split(' | '));
const [width, height] = [LABEL_WIDTH + PANELS.length * PANEL_WIDTH, TOP + rows.length * ROW_HEIGHT + 8];
const parts = [
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="11">`,
  '<rect width="100%" height="100%" fill="#fff"/>',
  ...rows.map(([name], i) => text(LABEL_WIDTH - 8, TOP + i * ROW_HEIGHT + 10, name, 'text-anchor="end"')),
  ...PANELS.flatMap((panel, i) => drawPanel(panel, LABEL_WIDTH + i * PANEL_WIDTH, rows)),
  '</svg>\n',
];
writeFileSync(new URL('performance.svg', page), parts.join('\n'));
