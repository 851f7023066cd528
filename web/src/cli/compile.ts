import path from 'node:path';
import { gzipSync } from 'node:zlib';
import { writeFolder } from '../compile/folder.js';
import { compile as compileModel } from '../compile/index.js';
import { WEIGHTS_FILE } from '../compile/standalone/description.js';
import type { LoadOptions, PortInfo } from '../index.js';
import { formatInfo } from '../tensors/tensor.js';
import { type Command, type Flags, UsageError } from './command.js';
import { checkWritable } from './files.js';
import { INPUT_FLAGS, makeInputs } from './inputs.js';
import { loadForInputs } from './loading.js';
import { formatAmount, shorten, showStatus, table } from './terminal.js';

function stateFrom({ state = [] }: Flags, inputs: readonly PortInfo[]): LoadOptions['state'] {
  if (String(state) === 'auto') return 'auto';
  const pairs = state.map((item) => {
    // Either name may hold '='.
    const [input] = inputs
      .filter(({ name }) => item.startsWith(`${name}=`))
      .sort((a, b) => b.name.length - a.name.length);
    if (input) return [input.name, item.slice(input.name.length + 1)] as const;
    const names = inputs.map(({ name }) => `'${name}'`).join(', ');
    throw new UsageError(`--state must be INPUT=OUTPUT with one of the inputs ${names}, but is '${item}'`);
  });
  if (new Map(pairs).size < pairs.length) throw new UsageError('--state is given twice for one input');
  return Object.fromEntries(pairs);
}

export const compile: Command = {
  summary: 'Compile a model into a folder that runs it with no runtime. An --input becomes a constant.',
  options: ['output', ...INPUT_FLAGS, 'state', 'force'],
  async execute(flags, source) {
    const { output, force } = flags;
    if (!output) throw new UsageError('give --output FOLDER');
    if (flags.operators) throw new UsageError("a compiled model can't have custom operators: run it with load instead");
    const automatic = String(flags.state) === 'auto' ? ({ state: 'auto' } as const) : {};
    const { model, wishes } = await loadForInputs(source, flags, { threads: 1, ...automatic });
    const state = stateFrom(flags, model.inputs);
    const examples = Object.entries(await makeInputs(flags, model.inputs, wishes, true));
    model.dispose();

    showStatus('Compiling');
    const { files, inputs, outputs } = await compileModel(source, {
      signature: flags.signature,
      inputShapes: Object.fromEntries(examples.map(([name, { shape }]) => [name, shape])),
      constants: Object.fromEntries(examples.filter(([name]) => wishes.values.has(name))),
      state,
    });
    for (const name of Object.keys(files)) checkWritable(path.join(output, name), true);
    await writeFolder(output, files, force);

    const sizeOf = (name: string) => gzipSync(files[name] as string).length;
    const modules = Object.keys(files).filter((name) => name.endsWith('.wasm'));
    const fetchedBytes = sizeOf('index.js') + sizeOf(WEIGHTS_FILE) + Math.max(...modules.map(sizeOf));
    const rowsOf = (side: string, ports: PortInfo[]) =>
      ports.map((port) => [side, shorten(port.name), formatInfo(port)]);
    return {
      json: { folder: output, files: Object.keys(files), fetchedBytes, inputs, outputs },
      lines: [
        `Wrote ${output}. A page fetches at most ${formatAmount(fetchedBytes, 'B')} of it, gzipped.`,
        ...table([...rowsOf('Input', inputs), ...rowsOf('Output', outputs)]),
      ],
    };
  },
};
