import { BLOCK, type Placed } from './layout.js';

const PADDING = 14;
/** How many characters fit on each line. SVG text doesn't cut itself. */
const ROOM = { title: 34, name: 35 };

const keepStart = (text: string, room: number) => (text.length > room ? `${text.slice(0, room - 1)}…` : text);
/** Names in one model mostly differ at the end. */
const keepEnd = (text: string, room: number) => (text.length > room ? `…${text.slice(1 - room)}` : text);

export const elementIdOf = (id: number) => `block-${id}`;

interface Props extends Placed {
  colour: string;
  badge: string;
  shape: string;
  isSelected: boolean;
}

export function BlockShape({ block: { id, title, name }, x, y, colour, badge, shape, isSelected }: Props) {
  const shortShape = keepStart(shape, Math.floor(ROOM.name / 2));
  const right = BLOCK.width - PADDING / 1.5;
  return (
    <g
      id={elementIdOf(id)}
      class="block"
      role="option"
      aria-selected={isSelected}
      transform={`translate(${x},${y})`}
      style={{ '--tint': colour }}
    >
      <title>{[title, name, shape, badge].filter(Boolean).join(', ')}</title>
      <rect class="body" {...BLOCK} rx="8" />
      <rect class="stripe" x="5" y="8" width="3" height={BLOCK.height - 16} rx="1.5" />
      <text class="title" x={PADDING} y="19">
        {keepStart(title, ROOM.title - badge.length)}
      </text>
      <text x={right} y="19" text-anchor="end">
        {badge}
      </text>
      <text x={PADDING} y="36">
        {keepEnd(name, ROOM.name - shortShape.length - 2)}
      </text>
      <text x={right} y="36" text-anchor="end">
        {shortShape}
      </text>
    </g>
  );
}
