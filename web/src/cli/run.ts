import path from 'node:path';
import type { DebugEvent, Tensor } from '../index.js';
import { formatInfo } from '../tensors/tensor.js';
import { checkStillOnGpu } from './backends.js';
import { type Command, UsageError } from './command.js';
import { INDEX, runWatching, writeDump } from './dump.js';
import { checkWritable, fileNamer } from './files.js';
import { INPUT_FLAGS, makeInputs } from './inputs.js';
import { loadForInputs } from './loading.js';
import { writeNpy } from './npy.js';
import { cast } from './tensors.js';
import { shorten, showStatus, table } from './terminal.js';

const SHOWN_VALUES = 6;

function filesFor(output: string, names: string[]): string[] {
  if (!/\.npy$/i.test(output)) return names.map(fileNamer()).map((file) => path.join(output, file));
  if (names.length !== 1) throw new UsageError(`the model has ${names.length} outputs, so --output must be a folder`);
  return [output];
}

async function valuesOf(tensor: Tensor, count: number): Promise<(number | bigint)[]> {
  return [...(tensor.type === 'float16' ? await cast(tensor, 'float32') : tensor).data.subarray(0, count)];
}

export const run: Command = {
  summary: 'Run a model on .npy files or pictures, and show or save its outputs.',
  options: [...INPUT_FLAGS, 'output', 'dump', 'watch', 'seed', 'backend', 'threads', 'force'],
  async execute(flags, source) {
    const { output, dump, watch, force } = flags;
    if (watch && !dump) throw new UsageError('--watch goes with --dump');
    const { model, wishes } = await loadForInputs(source, flags, { debug: watch ?? dump !== undefined });
    const inputs = await makeInputs(flags, model.inputs, wishes, flags.seed !== undefined);
    const names = model.outputs.map(({ name }) => name);
    const files = output === undefined ? [] : filesFor(output, names);
    for (const file of dump ? [...files, path.join(dump, INDEX)] : files) checkWritable(file, force);

    const events: DebugEvent[] = [];
    showStatus('Running');
    const results = await (dump
      ? runWatching(model, inputs, 'Running', (event) => events.push(event))
      : model.run(inputs));
    checkStillOnGpu(model, flags);
    if (dump) await writeDump(dump, inputs, events, force);
    const outputs = [];
    const rows = [];
    for (const [i, name] of names.entries()) {
      const [tensor, file] = [results[name]!, files[i]];
      if (file) await writeNpy(file, tensor, force);
      const data = file ? undefined : await valuesOf(tensor, flags.json ? Infinity : SHOWN_VALUES);
      outputs.push({ name, type: tensor.type, shape: tensor.shape, file, data });
      const shown = data
        ?.slice(0, SHOWN_VALUES)
        .map((value) => (Number.isInteger(Number(value)) ? value : Number(Number(value).toPrecision(5))));
      rows.push([
        shorten(name),
        formatInfo(tensor),
        file ?? `${shown!.join(' ')}${tensor.data.length > SHOWN_VALUES ? ' ...' : ''}`,
      ]);
    }
    return {
      json: { outputs, dump: dump && { folder: dump, tensors: events.length } },
      lines: ['Outputs', ...table(rows), ...(dump ? [`Saved ${events.length} tensors in ${dump}`] : [])],
    };
  },
};
