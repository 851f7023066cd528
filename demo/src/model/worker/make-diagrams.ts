import type { Graph, GraphLayer } from 'weftnn';
import { formatInfo } from '../../shared/format.js';
import { type Diagram, MAIN_SCOPE, type TensorId, type View } from '../diagram.js';
import { LayerIndex } from './layer-index.js';
import { familyOf, fieldsOf, mainLayerOf, subgraphsOf, titleOf } from './layer-labels.js';

/** The layers of each block, in running order, by the block's id. */
type Groups = Map<number, GraphLayer[]>;

/** An operator of the file is one layer that isn't auxiliary, and the auxiliary ones that lead up to it. */
function groupByOperator(index: LayerIndex): Groups {
  const isPart = (layer: GraphLayer) => layer.isAuxiliary && familyOf(layer) !== 'port';
  const heads = index.active.filter((layer) => !isPart(layer));
  return new Map(
    heads.map((head) => {
      const layers = new Set([head]);
      for (const layer of layers)
        index
          .sourcesOf(layer)
          .filter(isPart)
          .forEach((part) => layers.add(part));
      return [head.guid, [...layers].reverse()];
    }),
  );
}

/** A workload's id is its main layer's guid, as in a profile. */
function groupByWorkload(index: LayerIndex): Groups {
  const workloads = Map.groupBy(index.active, ({ workload }) => workload);
  return new Map(
    [...workloads.values()].map((layers) => [(layers.find(({ isMain }) => isMain) ?? layers[0]!).guid, layers]),
  );
}

function tensorsOf(layer: GraphLayer, index: LayerIndex): TensorId[] {
  const idOf = ({ guid, name, outputs }: GraphLayer, slot: number) => ({
    guid,
    slot,
    name: outputs[slot]!.name || name,
  });
  if (layer.type === 'Output') return index.inputsOf(layer).map((input) => idOf(input.layer, input.slot));
  return layer.outputs.map((_, slot) => idOf(layer, slot));
}

function describe(layers: GraphLayer[], index: LayerIndex) {
  const [main, last] = [mainLayerOf(layers), layers.at(-1)!];
  const port = last.type === 'Output' ? last : main;
  const weights = index
    .inputsOf(main)
    .filter(({ isWeight }) => isWeight)
    .map(({ index, layer, slot }): [string, string] => [`input ${index} (constant)`, formatInfo(layer.outputs[slot]!)]);
  const [output] = last.outputs;
  const isOperator = last.workload === undefined && familyOf(port) !== 'port';
  const work = titleOf(last.type === 'Output' ? [last] : layers);
  return {
    name: port.name,
    title: isOperator ? (last.operator ?? work) : work,
    work,
    family: familyOf(port),
    info: output && { type: output.type, shape: output.shape, hasRank: output.hasRank },
    tensors: tensorsOf(last, index),
    fields: [...fieldsOf(main), ...weights],
    backend: main.backend,
  };
}

function makeDiagram(whole: Graph, group: (index: LayerIndex) => Groups): Diagram & { groups: Groups } {
  const diagram: Diagram = { blocks: new Map(), scopes: new Map([[MAIN_SCOPE, { title: 'Main graph' }]]) };
  const allGroups: Groups = new Map();
  const graphs = new Map([[MAIN_SCOPE, whole]]);
  for (const [scope, graph] of graphs) {
    const index = new LayerIndex(graph);
    const groups = group(index);
    const ownerOf = new Map([...groups].flatMap(([id, layers]) => layers.map((layer) => [layer, id] as const)));
    for (const [id, layers] of groups) {
      const read = layers.flatMap((layer) => index.sourcesOf(layer)).filter((source) => !layers.includes(source));
      const subgraphs = layers.flatMap((layer) =>
        subgraphsOf(layer).map(([title, subgraph]) => {
          const key = `${layer.guid} ${title}`;
          graphs.set(key, subgraph);
          diagram.scopes.set(key, { title, owner: id });
          return key;
        }),
      );
      const sources = [...new Set(read.map((source) => ownerOf.get(source)!))];
      diagram.blocks.set(id, { ...describe(layers, index), id, scope, sources, subgraphs, counterparts: [] });
      allGroups.set(id, layers);
    }
  }
  return { ...diagram, groups: allGroups };
}

export function makeDiagrams(network: Graph, model: Graph): Record<View, Diagram> {
  const { groups: operators, ...written } = makeDiagram(network, groupByOperator);
  const { groups: workloads, ...optimized } = makeDiagram(model, groupByWorkload);

  const byGuid = new Map(
    [...operators].flatMap(([id, layers]) => layers.map(({ guid }) => [guid, written.blocks.get(id)!])),
  );
  const originsOf = ({ origins = [] }: GraphLayer) => origins.flatMap((guid) => byGuid.get(guid) ?? []);
  // Only the file's own tensors are reported.
  const writtenTensorsOf = ({ outputs }: GraphLayer) =>
    outputs.flatMap(({ origin }) => (origin && byGuid.get(origin.guid)?.tensors[origin.slot]) ?? []);

  for (const [id, layers] of workloads) {
    const workload = optimized.blocks.get(id)!;
    const origins = [...new Set(layers.flatMap(originsOf))].sort((a, b) => a.id - b.id);
    workload.counterparts = origins.map((origin) => origin.id);
    workload.home = (layers.filter(({ guid }) => guid === id).flatMap(originsOf)[0] ?? origins[0])?.id;
    workload.tensors = workload.family === 'port' ? (origins[0]?.tensors ?? []) : writtenTensorsOf(layers.at(-1)!);
    for (const origin of origins) {
      origin.counterparts.push(id);
      if (origin.backend !== 'CpuRef') origin.backend = workload.backend;
    }
  }
  return { written, optimized };
}
