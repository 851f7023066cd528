// Places blocks and routes their edges, with ELK in a worker.
import ELK, { type ElkNode } from 'elkjs/lib/elk-api.js';
import workerUrl from 'elkjs/lib/elk-worker.min.js?url';
import type { Block } from '../model/diagram.js';
import { download } from '../shared/download.js';
import { plural } from '../shared/format.js';
import type { Attempt } from '../shared/task.js';

export const BLOCK = { width: 248, height: 46 };

export interface Placed {
  block: Block;
  x: number;
  y: number;
}

export interface Layout {
  width: number;
  height: number;
  /** In reading order. */
  placed: Placed[];
  edges: { path: string; top: number; bottom: number }[];
}

const layoutOptions = {
  'elk.algorithm': 'layered',
  'elk.direction': 'DOWN',
  'elk.layered.mergeEdges': 'true',
  'elk.layered.spacing.nodeNodeBetweenLayers': '22',
  'elk.layered.spacing.edgeNodeBetweenLayers': '11',
  'elk.layered.nodePlacement.bk.fixedAlignment': 'BALANCED',
  // More rounds cost seconds on a large graph, and untangle little.
  'elk.layered.thoroughness': '1',
};

function readLayout({ width = 0, height = 0, children = [], edges = [] }: ElkNode, blocks: Block[]): Layout {
  return {
    width,
    height,
    placed: children.map(({ x = 0, y = 0 }, i) => ({ block: blocks[i]!, x, y })).sort((a, b) => a.y - b.y || a.x - b.x),
    edges: edges
      .flatMap(({ sections = [] }) => sections)
      .map(({ startPoint, bendPoints = [], endPoint }) => ({
        path: `M${[startPoint, ...bendPoints, endPoint].map(({ x, y }) => `${x},${y}`).join('L')}m-3.5,-5l3.5,5l3.5,-5`,
        top: startPoint.y,
        bottom: endPoint.y,
      })),
  };
}

let script: string | undefined;

/** Each layout has its own worker, since ending that is the only way to stop ELK. */
export async function layOut(blocks: Block[], { signal, report }: Attempt): Promise<Layout> {
  script ??= URL.createObjectURL(
    new Blob(await download('the layout engine', [workerUrl], report), { type: 'text/javascript' }),
  );
  signal.throwIfAborted();
  report({ label: `Laying out ${plural(blocks.length, 'layer')}` });
  const worker = new Worker(script);
  const stopped = new Promise<never>((_, reject) => {
    worker.addEventListener('error', () => reject(new Error("the layout's worker failed.")));
    signal.addEventListener('abort', () => reject(signal.reason as Error));
  });
  const graph = {
    id: 'graph',
    layoutOptions,
    children: blocks.map(({ id }) => ({ id: String(id), ...BLOCK })),
    edges: blocks.flatMap(({ id, sources }) =>
      sources.map((source) => ({ id: `${source}-${id}`, sources: [String(source)], targets: [String(id)] })),
    ),
  };
  try {
    return readLayout(await Promise.race([new ELK({ workerFactory: () => worker }).layout(graph), stopped]), blocks);
  } finally {
    worker.terminate();
  }
}
