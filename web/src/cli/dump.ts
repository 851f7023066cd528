// A folder of a run's tensors: a .npy file for each, and an index of their true names.
import { existsSync, readdirSync } from 'node:fs';
import path from 'node:path';
import type { DebugEvent, Inputs, Model, Results, Tensor } from '../index.js';
import { checkWritable, fileNamer, read, write } from './files.js';
import { readNpy, writeNpy } from './npy.js';
import { showStatus } from './terminal.js';

export const INDEX = 'index.json';

export type NamedTensor = Pick<DebugEvent, 'tensorName' | 'tensor'>;
type Index = Record<'inputs' | 'tensors', { name: string; file: string }[]>;

/** Runs a model that was loaded with `debug`. */
export async function runWatching(
  model: Model,
  inputs: Inputs,
  task: string,
  watch: (event: DebugEvent) => void,
): Promise<Results> {
  let count = 0;
  showStatus(task);
  model.registerDebugCallback((event) => {
    watch(event);
    showStatus(task, `${++count} tensors`);
  });
  return model.run(inputs);
}

export async function writeDump(folder: string, inputs: Record<string, Tensor>, events: DebugEvent[], force?: boolean) {
  const nameFile = fileNamer();
  const digits = String(events.length).length;
  const entries = {
    inputs: Object.entries(inputs).map(([name, tensor]) => ({ name, file: nameFile(`input-${name}`), tensor })),
    // Numbered, so that a listing is in running order.
    tensors: events.map(({ tensorName: name, layerName: layer, tensor }, i) => {
      return { name, layer, file: `${String(i).padStart(digits, '0')}-${nameFile(name)}`, tensor };
    }),
  };
  const all = [...entries.inputs, ...entries.tensors];
  for (const { file } of all) checkWritable(path.join(folder, file), force);
  for (const [i, { file, tensor }] of all.entries()) {
    showStatus('Saving', `${i} of ${all.length} tensors`);
    await writeNpy(path.join(folder, file), tensor, force);
  }
  const describe = ({ tensor: { type, shape, quantization }, ...rest }: (typeof all)[number]) => ({
    ...rest,
    type,
    shape,
    quantization,
  });
  const index = { inputs: entries.inputs.map(describe), tensors: entries.tensors.map(describe) };
  await write(path.join(folder, INDEX), [`${JSON.stringify(index)}\n`], force);
}

function parseIndex(bytes: Buffer): Index {
  const { inputs = [], tensors } = (JSON.parse(new TextDecoder().decode(bytes)) ?? {}) as Partial<Index>;
  const isList = (list: unknown) =>
    Array.isArray(list) &&
    list.every((entry: Index['inputs'][number]) => typeof entry?.name === 'string' && typeof entry.file === 'string');
  if (!isList(inputs) || !isList(tensors))
    throw new Error('it must be { inputs, tensors }, each a list of { name, file }');
  const outside = [...inputs, ...tensors!].find(
    ({ file }) => path.isAbsolute(file) || file.split(/[/\\]/).includes('..'),
  );
  if (outside) throw new Error(`'${outside.file}' is outside its folder`);
  return { inputs, tensors: tensors! };
}

/** Without an index, as another runtime's tensors come, a file's path is its tensor's name. */
function listFiles(folder: string): Index {
  const files = readdirSync(folder, { recursive: true, encoding: 'utf8' }).filter((file) => file.endsWith('.npy'));
  if (files.length === 0) throw new Error(`${folder} holds no .npy files`);
  const decode = (name: string) =>
    name.replace(/(%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
  return {
    inputs: [],
    tensors: files.map((file) => ({ name: decode(file.slice(0, -4).replaceAll(path.sep, '/')), file })),
  };
}

/** `inputs` has every tensor that could be an input. */
export async function readDump(folder: string): Promise<{ inputs: Map<string, Tensor>; tensors: NamedTensor[] }> {
  const indexFile = path.join(folder, INDEX);
  const index = existsSync(indexFile) ? read(indexFile, parseIndex) : listFiles(folder);
  const all: NamedTensor[] = [];
  for (const { name, file } of [...index.tensors, ...index.inputs]) {
    showStatus(`Reading ${folder}`, `${all.length} tensors`);
    all.push({ tensorName: name, tensor: await readNpy(path.join(folder, file)) });
  }
  return {
    inputs: new Map(all.map(({ tensorName, tensor }) => [tensorName, tensor])),
    tensors: all.slice(0, index.tensors.length),
  };
}
