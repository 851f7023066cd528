import path from 'node:path';
import type { Network, PortInfo } from '../index.js';
import { type Command, UsageError } from './command.js';
import { checkWritable, noteRead, write } from './files.js';
import { shapesFrom } from './inputs.js';
import { parseNetwork } from './loading.js';
import { formatAmount, showStatus } from './terminal.js';

const inputsOf = (network: Network) =>
  network.layers.filter(({ type }) => type === 'Input').map(({ name }) => ({ name }) as PortInfo);

function besideModel(source: string): string {
  const { dir, name } = path.parse(
    /^[a-z]{2,}:/i.test(source) && URL.canParse(source) ? path.basename(new URL(source).pathname) : source,
  );
  return path.join(dir, `${name}.weft`);
}

export const convert: Command = {
  summary: 'Save a model as one .weft file, by default beside it.',
  operand: 'OUTPUT',
  options: ['shape', 'force'],
  async execute(flags, source, file = besideModel(source)) {
    if (/\.(onnx|tflite|armnn)$/i.test(file))
      throw new UsageError(`convert writes only .weft files, which ${file} would not be`);
    noteRead(source);
    checkWritable(file, flags.force);
    let network = await parseNetwork(source, flags);
    if (flags.shape) {
      const inputShapes = Object.fromEntries(shapesFrom(flags, inputsOf(network), -1));
      network = await parseNetwork(source, flags, { inputShapes });
    }
    network.check();
    showStatus(`Writing ${file}`);
    const bytes = network.serialize();
    await write(file, [bytes], flags.force);
    return { json: { file, bytes: bytes.length }, lines: [`Wrote ${file}, ${formatAmount(bytes.length, 'B')}`] };
  },
};
