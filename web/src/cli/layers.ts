// A graph as a list for people to read.
import type { Graph, GraphLayer } from '../index.js';

const isGraph = (field: unknown): field is Graph => Array.isArray((field as Graph | null)?.layers);

export type ListedLayer = Pick<GraphLayer, 'name' | 'type' | 'backend' | 'outputs'>;

/** The layers that compute something, each followed by those inside it. Fused layers are listed as their main one. */
export function listLayers({ layers }: Graph): ListedLayer[] {
  const groups = new Map<unknown, GraphLayer[]>();
  for (const layer of layers) {
    if (['Input', 'Output', 'Constant'].includes(layer.type)) continue;
    const key = layer.workload ?? layer;
    groups.set(key, [...(groups.get(key) ?? []), layer]);
  }
  return [...groups.values()].flatMap((group) => {
    const { name, type, backend, descriptor } = group.find(({ isMain }) => isMain) ?? group[0]!;
    const inner = Object.values(descriptor).filter(isGraph).flatMap(listLayers);
    return [{ name, type, backend, outputs: group.at(-1)!.outputs }, ...inner];
  });
}
