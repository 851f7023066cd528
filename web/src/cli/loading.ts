// Opening the model that a command line names.
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import {
  type LoadOptions,
  type Model,
  type Network,
  type ParseOptions,
  type Runtime,
  type Tensor,
  WeftError,
  createRuntime,
  load,
} from '../index.js';
import { checkStillOnGpu, prepareBackends } from './backends.js';
import { type Flags, toInteger } from './command.js';
import { noteRead } from './files.js';
import { fits, readWishes } from './inputs.js';
import { formatAmount, showStatus } from './terminal.js';

async function parseOptionsFrom({ operators, signature }: Flags): Promise<ParseOptions> {
  let customOperators;
  if (operators !== undefined) {
    noteRead(operators);
    ({ default: customOperators } = (await import(pathToFileURL(operators).href)) as {
      default?: ParseOptions['customOperators'];
    });
    if (!customOperators) throw new Error(`${operators} has no default export`);
  }
  const names = new Set<string>();
  return {
    customOperators,
    signature,
    onProgress({ name, loaded, total }) {
      if (!names.has(name)) noteRead(name.startsWith('file:') ? fileURLToPath(name) : name);
      names.add(name);
      if (loaded === total) showStatus(`Loading ${path.basename(name)}`);
      else showStatus(`Reading ${path.basename(name)}`, formatAmount(loaded, 'B'));
    },
  };
}

export async function parseNetwork(
  source: string,
  flags: Flags,
  options?: ParseOptions,
  runtime?: Runtime,
): Promise<Network> {
  runtime ??= await createRuntime({ threads: 1 });
  return runtime.parse(source, { ...(await parseOptionsFrom(flags)), ...options });
}

export async function loadModel(
  source: string,
  flags: Flags,
  options?: LoadOptions,
): Promise<{ model: Model; loadMs: number }> {
  const threads = flags.threads === undefined ? undefined : toInteger(flags.threads, '--threads', 1);
  const all = { ...(await parseOptionsFrom(flags)), backends: await prepareBackends(flags), threads, ...options };
  const start = performance.now();
  const model = await load(source, all);
  checkStillOnGpu(model, flags);
  return { model, loadMs: performance.now() - start };
}

/** Loads the model for the inputs that the command line gives. `options` comes back with what that took. */
export async function loadForInputs(
  source: string,
  flags: Flags,
  options: LoadOptions = {},
  saved?: Map<string, Tensor>,
) {
  const loaded = await loadModel(source, flags, options);
  const wishes = await readWishes(flags, loaded.model.inputs, saved);
  const misfits = loaded.model.inputs.filter(
    (port) => wishes.shapes.has(port.name) && !fits(port, wishes.shapes.get(port.name)!),
  );
  if (misfits.length > 0) {
    // A TFLite model shows its open dimensions only to one who asks for other sizes.
    const resized = {
      ...options,
      inputShapes: Object.fromEntries(misfits.map(({ name }) => [name, wishes.shapes.get(name)!])),
    };
    try {
      const again = await loadModel(source, flags, resized);
      loaded.model.dispose();
      return { ...again, wishes, options: resized };
    } catch (error) {
      // Making the inputs will name the misfit.
      if (!(error instanceof WeftError && error.code === 'invalid-argument')) throw error;
    }
  }
  return { ...loaded, wishes, options };
}
