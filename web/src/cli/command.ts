// The options, and how a command line is read.
import { parseArgs } from 'node:util';
import { table } from './terminal.js';

export class UsageError extends Error {
  readonly code = 'usage';
}

/** Each is a switch, unless it has a `value`: the placeholder that the help shows. */
const OPTIONS = {
  input: {
    value: '[NAME=]FILE',
    short: 'i',
    multiple: true,
    help: 'An input, from a .npy file or a picture. NAME=NUMBER fills one with that.',
  },
  mean: { value: 'X[,X,X]', help: "A picture's pixel becomes (pixel - mean) * scale." },
  scale: { value: 'X[,X,X]', help: 'It may be a fraction, such as 1/255.' },
  fit: { value: 'NAME', help: 'How a picture fits its input: stretch, the default, letterbox or crop.' },
  order: { value: 'NAME', help: "Of a picture's channels: rgb, the default, or bgr." },
  layout: { value: 'NAME', help: "nhwc or nchw, where a picture's input could be either." },
  shape: { value: '[NAME=]1,3,...', multiple: true, help: "An input's shape, where the model leaves it open." },
  dim: { value: 'NAME=SIZE', multiple: true, help: 'The size of an open dimension. A batch is 1 by default.' },
  seed: { value: 'N', help: 'For the random inputs. 1 by default.' },
  state: { value: 'INPUT=OUTPUT', multiple: true, help: "Keep an output inside, as the next run's input. Or 'auto'." },
  signature: { value: 'KEY', help: 'Which signature of a TFLite model to load.' },
  operators: { value: 'MODULE', help: 'A JavaScript file whose default export holds custom operators.' },
  backend: {
    value: 'NAME',
    help: "CpuAcc, the default, CpuRef, GpuAcc or auto. The last two need the package 'webgpu'.",
  },
  threads: { value: 'N', help: 'The most threads to use. By default the cores, up to 4.' },
  layers: { help: 'List every layer.' },
  dot: { help: 'Print the graph for Graphviz.' },
  types: { help: "Print the model's types for TypeScript." },
  original: { help: 'Show the graph as read, not as optimized.' },
  output: {
    value: 'PATH',
    short: 'o',
    help: "The folder to write. For run, also a .npy file for a model's only output.",
  },
  dump: { value: 'FOLDER', help: "Save every layer's tensor there." },
  watch: { value: 'NAME', multiple: true, help: 'Only this layer or tensor. The others stay fused.' },
  against: { value: 'FOLDER', help: 'Compare with the tensors there, not with CpuRef.' },
  absolute: { value: 'X', help: 'Floats agree within absolute + relative * their scale. 0.0001 by default.' },
  relative: { value: 'X', help: '0.001 by default.' },
  runs: { value: 'N', help: 'How many runs to time. By default, those of one second, and at least 5.' },
  trace: { value: 'FILE', help: "Save the profile for Perfetto or Chrome's performance panel." },
  force: { help: 'Replace files that exist, other than those being read.' },
  json: { help: 'Print the result, or the error, as JSON.' },
} as const;

type Options = typeof OPTIONS;
type Option = { value?: string; short?: string; multiple?: boolean; help: string };

export type Flags = {
  [Name in keyof Options]?: Options[Name] extends { multiple: true }
    ? string[]
    : Options[Name] extends { value: string }
      ? string
      : boolean;
};

export interface Outcome {
  json: unknown;
  lines: string[];
  status?: number;
}

export interface Command {
  summary: string;
  /** What follows MODEL, if anything may. */
  operand?: string;
  options: (keyof Options)[];
  execute(flags: Flags, source: string, operand?: string): Promise<Outcome>;
}

const optionsOf = ({ options }: Command) =>
  [...options, 'signature', 'operators', 'json'].map((name): [string, Option] => [
    name,
    OPTIONS[name as keyof Options],
  ]);

const usageOf = (name: string, { operand }: Command) =>
  `weftnn ${name} MODEL ${operand ? `[${operand}] ` : ''}[options]`;

export function helpFor(name: string, command: Command): string[] {
  const rows = optionsOf(command).map(([flag, { value = '', short, multiple, help }]) => [
    `${short ? `-${short}, ` : ''}--${flag} ${value}`,
    multiple ? `${help} May be repeated.` : help,
  ]);
  return [`Usage: ${usageOf(name, command)}`, '', command.summary, '', ...table(rows)];
}

export function parseCommandLine(name: string, command: Command, args: string[]): [Flags, [string, string?]] {
  const options = optionsOf(command).map(
    ([flag, each]) => [flag, { ...each, type: each.value ? 'string' : 'boolean' }] as const,
  );
  let parsed;
  try {
    parsed = parseArgs({ args, options: Object.fromEntries(options), allowPositionals: true });
  } catch (error) {
    throw new UsageError(`${(error as Error).message.split(/\.\s/)[0]}. See weftnn ${name} --help`);
  }
  const [source, ...more] = parsed.positionals;
  if (!source || more.length > (command.operand ? 1 : 0)) throw new UsageError(`expected ${usageOf(name, command)}`);
  const empty = Object.entries(parsed.values).find(([, value]) => [value].flat().includes(''));
  if (empty) throw new UsageError(`--${empty[0]} needs a value`);
  return [parsed.values, [source, more[0]]];
}

export function toInteger(text: string, what: string, least: number): number {
  const value = /^\s*-?\d+\s*$/.test(text) ? Number(text) : NaN;
  if (!Number.isSafeInteger(value) || value < least) {
    throw new UsageError(`${what} must be a whole number from ${least} up, but is '${text}'`);
  }
  return value;
}

export const isNumber = (text: string) => /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text);
