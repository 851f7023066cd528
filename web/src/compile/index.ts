// weftnn/compile, for build scripts in Node.
import { readFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { WeftError as BundledError, checkOptions, isRecord, wrongKind } from '../base/errors.js';
import type { GraphLayer } from '../engine/graph.js';
import type { Instance } from '../engine/instance.js';
import {
  type LoadOptions,
  type ParseOptions,
  type PortInfo,
  type Runtime,
  type Source,
  type TensorLike,
  WeftError,
  createRuntime,
} from '../index.js';
import { withArguments } from '../loading/arguments.js';
import { parseSource } from '../loading/parse.js';
import { toTensor } from '../tensors/checks.js';
import { isOpen } from '../tensors/tensor.js';
import { runCompiler } from './compiler.js';
import { WORKERD_DECLARATIONS, mainDeclarations } from './declarations.js';
import { type Files, writeFolder } from './folder.js';
import { PROBE_FILE, mainScript, workerdScript } from './scripts.js';

export interface CompileOptions extends Pick<ParseOptions, 'externalData' | 'onProgress' | 'signature'> {
  /** The folder to write. Without it, the files are only returned. */
  output?: string | URL;
  /** Replaces files there that are not from a compiled model. */
  force?: boolean;
  /** Whole shapes, by the input's name. */
  inputShapes?: Readonly<Record<string, readonly number[]>>;
  /** The sizes of open dimensions, by name. An open first axis is 1 by default. */
  dimensions?: Readonly<Record<string, number>>;
  /** Inputs that become constants. */
  constants?: Readonly<Record<string, TensorLike>>;
  /** Outputs that stay inside as the next run's inputs, as for `load`. */
  state?: LoadOptions['state'];
}

export interface Compiled {
  /** The contents of each file in the folder, by its name. */
  files: Record<string, string | Uint8Array>;
  inputs: PortInfo[];
  outputs: PortInfo[];
}

const PARSE_OPTIONS = ['externalData', 'onProgress', 'signature'];
const OPTIONS = ['output', 'force', 'inputShapes', 'dimensions', 'constants', 'state', ...PARSE_OPTIONS];

async function parse(instance: Instance, source: Source, options: CompileOptions, inputShapes = {}) {
  const network = await withArguments(source, { ...options, inputShapes }, OPTIONS, (taken) =>
    parseSource(Promise.resolve(instance), source, taken, new Set()),
  );
  const { layers } = instance.call((core) => core.networkToJson(network));
  const inputs = layers.filter(({ type }) => type === 'Input');
  const keyOf = ({ name, descriptor }: GraphLayer) => name || String(descriptor.bindingId);
  return { network, infos: new Map(inputs.map((layer) => [keyOf(layer), layer.outputs[0]])) };
}

/** A TFLite model shows its open dimensions only to one who asks for other sizes. */
async function parseForShapes(instance: Instance, source: Source, options: CompileOptions) {
  const parsed = await parse(instance, source, options);
  const isMisfit = ([name, sizes]: [string, unknown]) =>
    Array.isArray(sizes) && parsed.infos.get(name)?.shape.some((size, axis) => !isOpen(size) && size !== sizes[axis]);
  if (!Object.entries(options.inputShapes ?? {}).some(isMisfit)) return parsed;
  return parse(instance, source, options, options.inputShapes).catch((error: unknown) => {
    // The compiler will name the misfit.
    if (error instanceof WeftError && error.code === 'invalid-argument') return parsed;
    throw error;
  });
}

async function makeFiles(instance: Instance, source: Source, options: CompileOptions): Promise<Compiled> {
  const { inputShapes = {}, dimensions = {}, constants = {}, state } = options;
  if (!isRecord(constants)) throw wrongKind("the option 'constants'", 'an object', constants);
  const { network, infos } = await parseForShapes(instance, source, options);
  const tensors = Object.entries(constants).map(
    ([name, value]) => [name, toTensor(value, `the input '${name}'`, infos.get(name))] as const,
  );
  const fixed = { inputShapes, dimensions, constants: Object.fromEntries(tensors) };
  const { description, files: binaries } = await runCompiler(instance, network, fixed, state);
  const bundle = await readFile(new URL('../compile/standalone/index.js', import.meta.url), 'utf8');
  const files: Files = {
    ...binaries,
    [PROBE_FILE]: new Uint8Array(description.probes[0]),
    'workerd.js': workerdScript(description),
    'workerd.d.ts': WORKERD_DECLARATIONS,
    'package.json': '{ "type": "module", "sideEffects": false }\n',
    'index.d.ts': mainDeclarations(description),
    'index.js': mainScript(description, bundle),
  };
  return { files, inputs: description.inputs, outputs: description.outputs };
}

function explain(error: unknown): unknown {
  // This entry's bundle has a class of its own.
  if (error instanceof BundledError) return new WeftError(error.code, error.message, error);
  if (!(error instanceof WeftError) || !error.unsupportedOperators) return error;
  const advice = "A compiled model can't have custom operators: run it with load instead";
  return new WeftError(error.code, `${error.message.replace(/\.$/, '')}. ${advice}`, error);
}

/** Compiles a model into files that run it with no runtime. The same model and options give the same bytes. */
export async function compile(source: Source, options: CompileOptions = {}): Promise<Compiled> {
  const runtime = await createRuntime({ threads: 1 });
  try {
    checkOptions(options, OPTIONS);
    const { output, force } = options;
    if (output !== undefined && !(output instanceof URL) && (typeof output !== 'string' || !output))
      throw wrongKind("the option 'output'", "a folder's path or URL", output);
    const compiled = await makeFiles((runtime.constructor as typeof Runtime).instanceOf(runtime), source, options);
    if (output) await writeFolder(output instanceof URL ? fileURLToPath(output) : output, compiled.files, force);
    return compiled;
  } catch (error) {
    throw explain(error);
  } finally {
    runtime.dispose();
  }
}
