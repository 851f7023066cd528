import { type Model, type PortInfo, WeftError } from '../index.js';
import { formatInfo } from '../tensors/tensor.js';
import { type Command, type Flags, type Outcome, UsageError } from './command.js';
import { INPUT_FLAGS, OpenShapeError, type Wishes, makeInputs } from './inputs.js';
import { listLayers } from './layers.js';
import { loadForInputs, parseNetwork } from './loading.js';
import { formatAmount, shorten, showStatus, table } from './terminal.js';

function countByType(layers: readonly { type: string }[]): string {
  const counts = new Map<string, number>();
  for (const { type } of layers) counts.set(type, (counts.get(type) ?? 0) + 1);
  const parts = [...counts].sort((a, b) => b[1] - a[1]).map(([type, count]) => `${count} ${type}`);
  return parts.length > 0 ? `${layers.length}: ${parts.join(', ')}` : '0';
}

function portTable(ports: readonly PortInfo[]): string[] {
  const describe = ({ quantization: each }: PortInfo) =>
    each
      ? each.scales.length > 1
        ? `a scale for each of axis ${each.axis}`
        : `scale ${Number(each.scales[0]?.toPrecision(7))}, zero point ${each.zeroPoints[0]}`
      : '';
  const listLabels = ({ labels }: PortInfo) => labels && `labels ${shorten(JSON.stringify(labels))}`;
  return table(ports.map((port) => [shorten(port.name), formatInfo(port), listLabels(port) ?? describe(port)]));
}

/** What `load<Types>` takes. */
function declareTypes(model: Model): string[] {
  const declare = (side: 'inputs' | 'outputs') => [
    `  ${side}: {`,
    ...model[side].map(
      ({ name, type }) => `    ${/^[a-z_]\w*$/i.test(name) ? name : JSON.stringify(name)}: '${type}';`,
    ),
    '  };',
  ];
  return ['export interface Types {', ...declare('inputs'), ...declare('outputs'), '}'];
}

/** Shapes, loops and branches decide these figures, so they come from a run. Without one, the reason does. */
async function measure(model: Model, flags: Flags, wishes: Wishes) {
  try {
    const inputs = await makeInputs(flags, model.inputs, wishes, true);
    showStatus('Running');
    const { layers, memory } = await model.profile(inputs);
    return {
      shapes: Object.fromEntries(Object.entries(inputs).map(([name, { shape }]) => [name, shape])),
      multiplyAdds: layers.reduce((sum, { multiplyAdds }) => sum + multiplyAdds, 0),
      memory,
      onCpuRef: layers.filter(({ backend }) => backend === 'CpuRef').map(({ name, type }) => ({ name, type })),
    };
  } catch (error) {
    if (error instanceof OpenShapeError) return error.message;
    const isGuess =
      wishes.values.size < model.inputs.length && error instanceof WeftError && error.code === 'invalid-input';
    if (isGuess) return `random inputs don't suit the model, so give --input (${error.message})`;
    throw error;
  }
}

function costRows(cost: Awaited<ReturnType<typeof measure>>, ports: readonly PortInfo[]): string[][] {
  if (typeof cost === 'string') return [['Multiply-adds, memory', `unknown: ${cost}`]];
  const [weights, working, heap] = [cost.memory.weightBytes, cost.memory.workingBytes, cost.memory.heapBytes].map(
    (bytes) => formatAmount(bytes, 'B'),
  );
  const chosen = ports.filter(({ name, shape }) => String(shape) !== String(cost.shapes[name]));
  return [
    ...chosen.map(({ name }) => ['With', `${shorten(name)}: [${cost.shapes[name]!.join(', ')}]`]),
    ['Multiply-adds', formatAmount(cost.multiplyAdds)],
    ['Memory', `${weights} of weights, ${working} for a run, ${heap} in all at the peak`],
    ['Layers on CpuRef', countByType(cost.onCpuRef)],
  ];
}

async function graphOf(source: string, flags: Flags, loaded?: Awaited<ReturnType<typeof loadForInputs>>) {
  if (flags.shape || !flags.original) loaded ??= await loadForInputs(source, flags, { threads: 1 });
  return flags.original ? parseNetwork(source, flags, { inputShapes: loaded?.options.inputShapes }) : loaded!.model;
}

async function describe(flags: Flags, source: string): Promise<Outcome> {
  const loaded = await loadForInputs(source, flags, { threads: 1 });
  const { inputs, outputs } = loaded.model;
  const cost = await measure(loaded.model, flags, loaded.wishes);
  const layers = listLayers((await graphOf(source, flags, loaded)).toJSON());
  const rows = layers.map(({ type, backend = '', name, outputs }) => [
    type,
    backend,
    outputs.map(formatInfo).join(', '),
    shorten(name),
  ]);
  return {
    json: {
      inputs,
      outputs,
      layers: layers.map(({ name, type, backend, outputs }) => ({ name, type, backend, outputs })),
      ...(typeof cost === 'string' ? { notRun: cost } : cost),
      unsupportedOperators: [],
    },
    lines: [
      ...['Inputs', ...portTable(inputs), 'Outputs', ...portTable(outputs)],
      ...(flags.layers ? ['Layers', ...table(rows)] : []),
      'Summary',
      ...table([['Layers', countByType(layers)], ...costRows(cost, inputs), ['Unsupported operators', 'none']]),
    ],
  };
}

export const inspect: Command = {
  summary: "Show a model's inputs, outputs, layers, multiply-adds, memory and unsupported operators.",
  options: ['layers', 'dot', 'types', 'original', ...INPUT_FLAGS],
  async execute(flags, source) {
    if ([flags.dot, flags.types, flags.json].filter(Boolean).length > 1)
      throw new UsageError('give only one of --dot, --types and --json');
    if (flags.types)
      return { json: null, lines: declareTypes((await loadForInputs(source, flags, { threads: 1 })).model) };
    if (flags.dot) return { json: null, lines: (await graphOf(source, flags)).toDot().trimEnd().split('\n') };
    try {
      return await describe(flags, source);
    } catch (error) {
      if (!(error instanceof WeftError && error.code === 'unsupported' && flags.json)) throw error;
      const { code, message, unsupportedOperators = [] } = error;
      return { json: { error: { code, message }, unsupportedOperators }, lines: [], status: 1 };
    }
  },
};
