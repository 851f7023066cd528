import { type Inputs, type LoadOptions, type Model, createRuntime } from '../index.js';
import { backendIn, checkStillOnGpu } from './backends.js';
import { type Command, type Flags, UsageError, isNumber } from './command.js';
import { type NamedTensor, readDump, runWatching } from './dump.js';
import { INPUT_FLAGS, makeInputs } from './inputs.js';
import { cutBetweenLayers } from './layer-by-layer.js';
import { loadForInputs, parseNetwork } from './loading.js';
import { shorten, showStatus } from './terminal.js';

function toTolerance(name: 'absolute' | 'relative', flags: Flags): number | undefined {
  const text = flags[name];
  if (text === undefined) return undefined;
  if (!isNumber(text) || Number(text) < 0)
    throw new UsageError(`--${name} must be a number from 0 up, but is '${text}'`);
  return Number(text);
}

/** Given the model on the other backend, each layer starts from that model's tensors. */
async function recordReference(source: string, flags: Flags, options: LoadOptions, inputs: Inputs, other?: Model) {
  const { debug, inputShapes } = options;
  const runtime = await createRuntime({ threads: 1 });
  const network = await parseNetwork(source, flags, { inputShapes }, runtime);
  const recorded = other && cutBetweenLayers(network, await other.recordTensors(inputs));
  const model = await runtime.load(network, { debug, backends: ['CpuRef'] });
  network.dispose();
  const tensors: NamedTensor[] = [];
  await runWatching(model, { ...inputs, ...recorded }, 'Running on CpuRef', (event) => tensors.push(event));
  runtime.dispose();
  return tensors;
}

export const compare: Command = {
  summary: 'Find the first layer that differs between the backends, or from saved tensors.',
  options: ['against', 'watch', 'absolute', 'relative', ...INPUT_FLAGS, 'seed', 'backend', 'threads'],
  async execute(flags, source) {
    const { against } = flags;
    const tolerance = { absolute: toTolerance('absolute', flags), relative: toTolerance('relative', flags) };
    if (backendIn(flags) === 'auto') throw new UsageError('compare needs a certain backend, not auto');
    const dump = against === undefined ? undefined : await readDump(against);
    const { model, wishes, options } = await loadForInputs(source, flags, { debug: flags.watch ?? true }, dump?.inputs);
    const [backend] = model.backends;
    if (!dump && backend === 'CpuRef')
      throw new UsageError('CpuRef needs something else to be compared with: give --against');
    // Saved tensors came of certain inputs, which random ones would not be.
    const inputs = await makeInputs(flags, model.inputs, wishes, !dump || flags.seed !== undefined);
    const expected = dump?.tensors ?? (await recordReference(source, flags, options, inputs));

    // A file whose name is misspelt must not pass for one that agrees.
    const reported = new Set<string>();
    await runWatching(model, inputs, `Running on ${backend}`, ({ tensorName }) => reported.add(tensorName));
    const names = [...new Set(expected.map(({ tensorName }) => tensorName))].filter(
      (name) => !Object.hasOwn(inputs, name),
    );
    const unmatched = flags.watch ? [] : names.filter((name) => !reported.has(name));
    const compared = names.filter((name) => reported.has(name)).length;
    const reference = against ?? 'CpuRef';
    if (compared === 0) throw new Error(`no tensor of ${reference} has the name of one that the model computes`);

    showStatus('Comparing');
    let found = await model.findDifference(inputs, expected, tolerance);
    if (found && !dump) {
      const layerByLayer = await recordReference(source, flags, options, inputs, model);
      found = await model.findDifference(inputs, layerByLayer, tolerance);
    }
    checkStillOnGpu(model, flags);
    const difference = found && {
      layer: found.layerName,
      tensor: found.tensorName,
      index: found.index,
      message: found.message,
    };
    const verdict = found
      ? `${backend} differs from ${reference}, first in '${shorten(found.tensorName)}': ${found.message.replace(found.layerName, shorten)}`
      : `${backend} agrees with ${reference} in ${compared === 1 ? '1 tensor' : `all ${compared} tensors`}.`;
    const note = `Not compared, since the model has no such tensors: ${unmatched.slice(0, 5).map(shorten).join(', ')}${unmatched.length > 5 ? ` and ${unmatched.length - 5} more` : ''}`;
    return {
      json: { backend, reference, compared, unmatched, difference: difference ?? null },
      lines: unmatched.length > 0 ? [verdict, note] : [verdict],
      status: found ? 3 : 0,
    };
  },
};
