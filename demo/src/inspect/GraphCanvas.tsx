// Draws only what is on view, so that the cost of a frame doesn't grow with the graph.
import { pointer } from 'd3-selection';
import { useLayoutEffect, useMemo, useRef } from 'preact/hooks';
import type { Block } from '../model/diagram.js';
import { BlockShape, elementIdOf } from './BlockShape.js';
import type { Palette } from './colouring.js';
import { BLOCK, type Layout, type Placed } from './layout.js';
import { LEGIBLE_SCALE, useCamera } from './use-camera.js';

const ZOOM_STEP = 1.5;

const outline = ({ x, y }: Placed) => `M${x},${y}h${BLOCK.width}v${BLOCK.height}h${-BLOCK.width}z`;

/** All the blocks of each colour, as one path. */
function Overview({ layout, palette }: { layout: Layout; palette: Palette }) {
  return useMemo(() => {
    const groups = [...Map.groupBy(layout.placed, ({ block }) => palette.colourOf(block))];
    return (
      <g class="overview">
        {groups.map(([colour, placed]) => (
          <path key={colour} d={placed.map(outline).join('')} style={{ color: colour }} />
        ))}
      </g>
    );
  }, [layout, palette]);
}

interface Props {
  layout: Layout;
  palette: Palette;
  selected: Block | undefined;
  captionOf: (block: Block) => { badge: string; shape: string };
  onSelect: (block: Block) => void;
}

export function GraphCanvas({ layout, palette, selected, captionOf, onSelect }: Props) {
  const { ref, transform, width, visible, zoomBy, fit, reveal } = useCamera(layout);
  const { placed } = layout;
  const position = placed.findIndex(({ block }) => block === selected);
  const current = placed[position];

  const shownLayout = useRef<Layout>(null);
  useLayoutEffect(() => {
    if (current) reveal(current, shownLayout.current !== layout);
    shownLayout.current = layout;
  }, [current, layout, width]);

  function choose(target: Placed | undefined) {
    if (!target) return;
    onSelect(target.block);
    reveal(target);
  }

  const isLegible = transform.k >= LEGIBLE_SCALE;

  /** From afar, a click goes to the nearest block. */
  function onClick(event: MouseEvent) {
    const [px, py] = transform.invert(pointer(event, ref.current));
    const distance = ({ x, y }: Placed) =>
      Math.hypot(Math.max(x - px, px - x - BLOCK.width, 0), Math.max(y - py, py - y - BLOCK.height, 0));
    const nearest = placed.reduce((best, each) => (distance(each) < distance(best) ? each : best));
    if (!isLegible || distance(nearest) === 0) choose(nearest);
  }

  const step = (by: number) => () => choose(placed[position + by]);
  const keys: Record<string, () => void> = {
    ArrowDown: step(1),
    ArrowRight: step(1),
    ArrowUp: step(-1),
    ArrowLeft: step(-1),
    Home: () => choose(placed[0]),
    End: () => choose(placed.at(-1)),
    '+': () => zoomBy(ZOOM_STEP),
    '-': () => zoomBy(1 / ZOOM_STEP),
  };
  function onKeyDown(event: KeyboardEvent) {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]!();
  }

  const isOnView = ({ x, y }: Placed) =>
    y < visible.bottom && y + BLOCK.height > visible.top && x < visible.right && x + BLOCK.width > visible.left;
  const edges = layout.edges.filter(({ top, bottom }) => top < visible.bottom && bottom > visible.top);
  return (
    <>
      <svg
        ref={ref}
        role="listbox"
        tabindex={0}
        aria-label="Layers"
        aria-activedescendant={current && elementIdOf(current.block.id)}
        onClick={onClick}
        onKeyDown={onKeyDown}
      >
        <g transform={transform.toString()}>
          <path class="edges" d={edges.map(({ path }) => path).join('')} />
          {!isLegible && <Overview layout={layout} palette={palette} />}
          {placed
            .filter((each) => each === current || (isLegible && isOnView(each)))
            .map((each) => (
              <BlockShape
                key={each.block.id}
                {...each}
                {...captionOf(each.block)}
                colour={palette.colourOf(each.block)}
                isSelected={each === current}
              />
            ))}
        </g>
      </svg>
      <div class="zoom row">
        <button aria-label="Zoom in" onClick={keys['+']}>
          +
        </button>
        <button aria-label="Zoom out" onClick={keys['-']}>
          −
        </button>
        <button onClick={fit}>Fit</button>
      </div>
    </>
  );
}
