// How a group of layers is named and coloured.
import type { Graph, GraphLayer, LayerType, TensorInfo } from 'weftnn';
import { formatInfo, formatNumber } from '../../shared/format.js';
import type { Family } from '../diagram.js';

/** By how much each says about a group. */
const FAMILIES: [Family, LayerType[]][] = [
  ['port', ['Input', 'Output']],
  ['control', ['If', 'Loop', 'Custom', 'Assert']],
  [
    'product',
    [
      'Convolution',
      'TransposeConvolution',
      'FullyConnected',
      'MatMul',
      'BlockMatMul',
      'Attention',
      'Recurrent',
      'Fourier',
    ],
  ],
  [
    'reduction',
    ['Pooling', 'Reduce', 'Softmax', 'LayerNormalization', 'Normalization', 'Cumulative', 'TopK', 'NonMaxSuppression'],
  ],
  ['pointwise', ['Activation', 'ElementwiseBinary', 'ElementwiseUnary', 'Comparison', 'Select']],
];

/** Readers wrap an operator in these, to change its layout or type. */
const WRAPPERS: LayerType[] = ['Transpose', 'Reshape', 'Squeeze', 'Unsqueeze', 'Cast', 'Quantize', 'Dequantize'];

const rankOf = ({ type }: GraphLayer) => {
  const rank = FAMILIES.findIndex(([, types]) => types.includes(type));
  return rank >= 0 ? rank : FAMILIES.length + Number(WRAPPERS.includes(type));
};

export const familyOf = (layer: GraphLayer): Family => FAMILIES[rankOf(layer)]?.[0] ?? 'movement';

export const mainLayerOf = (layers: GraphLayer[]) =>
  layers.reduceRight((best, layer) => (rankOf(layer) < rankOf(best) ? layer : best));

function titleOfLayer({ type, descriptor }: GraphLayer): string {
  const kind = (descriptor.function ?? descriptor.operation) as string | undefined;
  if (kind) return type === 'Pooling' || type === 'Reduce' ? `${type} ${kind}` : kind;
  return type === 'Convolution' && descriptor.groups !== 1 ? 'Grouped conv' : type;
}

export function titleOf(layers: GraphLayer[]): string {
  const telling = layers.filter(({ type }) => !WRAPPERS.includes(type));
  return (telling.length > 0 ? telling : [mainLayerOf(layers)]).map(titleOfLayer).join(' + ');
}

export function subgraphsOf({ descriptor }: GraphLayer): [string, Graph][] {
  return Object.entries(descriptor).filter((entry): entry is [string, Graph] =>
    Array.isArray((entry[1] as Graph | null)?.layers),
  );
}

/** Whether it computes on 8 bits or fewer anywhere. */
export function isQuantized({ layers }: Graph): boolean {
  return layers.some(
    (layer) =>
      ['Quantize', 'Dequantize', 'BlockMatMul'].includes(layer.type) ||
      layer.outputs.some(({ quantization }) => quantization) ||
      subgraphsOf(layer).some(([, subgraph]) => isQuantized(subgraph)),
  );
}

function formatField(value: unknown): string {
  if (Array.isArray(value)) return value.map(formatField).join(', ');
  if (typeof value === 'number') return formatNumber(value);
  if (typeof value === 'string') return value;
  return (value as Partial<TensorInfo>).shape ? formatInfo(value as TensorInfo) : JSON.stringify(value);
}

/** The fields that are set, subgraphs aside. */
export function fieldsOf(layer: GraphLayer): [string, string][] {
  const subgraphs = new Map(subgraphsOf(layer));
  return Object.entries(layer.descriptor)
    .filter(([name, value]) => value !== null && !subgraphs.has(name))
    .map(([name, value]): [string, string] => [name, formatField(value)])
    .filter(([, text]) => text !== '');
}
