// A graph as a list for people to read.
import type { Graph, GraphLayer } from '../index.js';

const isGraph = (field: unknown): field is Graph => Array.isArray((field as Graph | null)?.layers);

export interface ListedLayer extends Pick<GraphLayer, 'name' | 'type' | 'backend' | 'outputs'> {
  /** Of the first layer that it stands for, as in a profile. */
  guid: number;
}

/**
 * The layers that compute something, each followed by those inside it. Fused layers are listed as one, which is named
 * for the first that does more than convert.
 */
export function listLayers({ layers }: Graph): ListedLayer[] {
  const groups = new Map<unknown, GraphLayer[]>();
  for (const layer of layers) {
    if (['Input', 'Output', 'Constant'].includes(layer.type)) continue;
    const key = layer.workload ?? layer;
    groups.set(key, [...(groups.get(key) ?? []), layer]);
  }
  return [...groups.values()].flatMap((group) => {
    const { name, type, backend, descriptor } = group.find((each) => !/^(Deq|Q)uantize$/.test(each.type)) ?? group[0]!;
    const inner = Object.values(descriptor).filter(isGraph).flatMap(listLayers);
    return [{ guid: group[0]!.guid, name, type, backend, outputs: group.at(-1)!.outputs }, ...inner];
  });
}

/** A profile's entries, under the same names and types. */
export function asListed<T extends { layerGuid: number }>(profile: T[], graph: Graph): T[] {
  const listed = new Map(listLayers(graph).map(({ guid, name, type }) => [guid, { name, type }]));
  return profile.map((entry) => ({ ...entry, ...listed.get(entry.layerGuid) }));
}
