// A model's inputs, from the files, numbers and shapes on the command line, or else at random.
import { existsSync } from 'node:fs';
import type { PortInfo, Tensor } from '../index.js';
import { ARRAYS, formatInfo, isOpen } from '../tensors/tensor.js';
import { type Flags, UsageError, isNumber, toInteger } from './command.js';
import { readNpy } from './npy.js';
import { PICTURE_FLAGS, isPicture, readPicture } from './pictures.js';
import { cast, convertTo, isFloat } from './tensors.js';

/** The options of a command that takes inputs. */
export const INPUT_FLAGS = ['input', ...PICTURE_FLAGS, 'shape', 'dim'] as const;

const quoted = (names: Iterable<string>) => [...names].map((name) => `'${name}'`).join(', ');

/** Reads `[NAME=]VALUE`s. Those without a name go to the other inputs, in order. */
function assign(flag: string, items: readonly string[], ports: readonly PortInfo[]): Map<string, string> {
  const names = ports.map(({ name }) => name);
  const values = new Map<string, string>();
  const unnamed = [];
  for (const item of items) {
    // Both a name and a path may hold '='.
    const [name] = names.filter((each) => item.startsWith(`${each}=`)).sort((a, b) => b.length - a.length);
    if (name !== undefined && values.has(name)) throw new UsageError(`--${flag} is given twice for '${name}'`);
    if (name !== undefined) values.set(name, item.slice(name.length + 1));
    else if (item.includes('=') && !existsSync(item)) {
      throw new UsageError(`the model has no input '${item.split('=')[0]}', only ${quoted(names)}`);
    } else unnamed.push(item);
  }
  const rest = names.filter((name) => !values.has(name));
  if (unnamed.length > rest.length)
    throw new UsageError(`--${flag} is given too often for the inputs ${quoted(names)}`);
  for (const [i, item] of unnamed.entries()) values.set(rest[i]!, item);
  return values;
}

export function shapesFrom(flags: Flags, ports: readonly PortInfo[], least = 0): Map<string, number[]> {
  const toShape = (text: string) =>
    text
      .replace(/^[[(]|,?[\])]$/g, '')
      .split(/[,x]/)
      .map((size) => toInteger(size, 'a size in --shape', least));
  return new Map([...assign('shape', flags.shape ?? [], ports)].map(([name, text]) => [name, toShape(text)]));
}

export const fits = ({ shape, hasRank }: PortInfo, sizes: number[]) =>
  hasRank === false || (sizes.length === shape.length && shape.every((size, i) => isOpen(size) || size === sizes[i]));

/** What the command line says of the inputs, by name. */
export interface Wishes {
  /** A string is the number to fill it with. */
  values: Map<string, Tensor | string>;
  shapes: Map<string, number[]>;
}

/** `saved` has tensors for the inputs that the command line leaves out. */
export async function readWishes(
  flags: Flags,
  ports: readonly PortInfo[],
  saved?: Map<string, Tensor>,
): Promise<Wishes> {
  const given = assign('input', flags.input ?? [], ports);
  const wishes: Wishes = { values: new Map(), shapes: shapesFrom(flags, ports) };
  const stray = PICTURE_FLAGS.find((flag) => flags[flag] !== undefined);
  if (stray && ![...given.values()].some(isPicture)) throw new UsageError(`--${stray} goes with a picture as --input`);
  const readFile = (file: string, port: PortInfo) => {
    if (!isPicture(file)) return readNpy(file);
    const sizes = dimensionsFrom(flags, ports, wishes);
    const shape = wishes.shapes.get(port.name) ?? port.shape.map((size) => sizes.get(size) ?? size);
    return readPicture(file, { ...port, shape }, flags);
  };
  for (const port of ports) {
    const { name } = port;
    const text = given.get(name);
    const value = text === undefined ? saved?.get(name) : isNumber(text) ? text : await readFile(text, port);
    if (value !== undefined) wishes.values.set(name, value);
    if (typeof value !== 'object') continue;
    if (String(wishes.shapes.get(name) ?? value.shape) !== String(value.shape)) {
      throw new UsageError(`the file for '${name}' holds ${formatInfo(value)}, which --shape contradicts`);
    }
    wishes.shapes.set(name, value.shape);
  }
  return wishes;
}

/** The sizes of named dimensions: from --dim, then from the known shapes, and then 1 for a batch. */
function dimensionsFrom(flags: Flags, ports: readonly PortInfo[], { shapes }: Wishes): Map<string | number, number> {
  const sizes = new Map<string | number, number>();
  for (const { shape } of ports) if (typeof shape[0] === 'string') sizes.set(shape[0], 1);
  for (const { name, shape } of ports) {
    shapes.get(name)?.forEach((size, axis) => typeof shape[axis] === 'string' && sizes.set(shape[axis], size));
  }
  const known = new Set(ports.flatMap(({ shape }) => shape.filter((size) => typeof size === 'string')));
  for (const item of flags.dim ?? []) {
    const [, name = item, size = ''] = /^(.*)=(.*)$/s.exec(item) ?? [];
    if (!known.has(name))
      throw new UsageError(`the inputs have no dimension '${name}'${known.size ? `, only ${quoted(known)}` : ''}`);
    sizes.set(name, toInteger(size, `--dim ${name}`, 0));
  }
  return sizes;
}

/** Thrown where more must be said before the model can run. */
export class OpenShapeError extends UsageError {}

function chooseShape(port: PortInfo, dimensions: Map<string | number, number>): number[] {
  const shape = port.shape.map((size, axis) => (size === -1 && axis === 0 ? 1 : (dimensions.get(size) ?? size)));
  const open = shape.filter(isOpen);
  if (open.length === 0 && port.hasRank !== false) return shape as number[];
  const hints =
    open.length > 0 && !open.includes(-1)
      ? [...new Set(open)].map((name) => `--dim ${name}=SIZE`)
      : [`--shape ${port.name}=SIZE,...`];
  throw new OpenShapeError(`the input '${port.name}' is ${formatInfo(port)}: give ${hints.join(' ')}`);
}

/** Floats are from -1 to 1, and bytes span their range. Wider integers are often indices or masks, so they are 0 or 1. */
function randomTensor({ type }: PortInfo, shape: number[], length: number, next: () => number): Promise<Tensor> {
  const drawn = isFloat(type) ? 'float32' : type === 'int8' ? type : 'uint8';
  const data = new ARRAYS[drawn](length);
  const [scale, offset] = isFloat(type) ? [2, -1] : [type.endsWith('int8') ? 256 : 2, 0];
  for (let i = 0; i < length; i++) data[i] = next() * scale + offset;
  return cast({ data, shape, type: drawn } as Tensor, type);
}

function filledTensor(port: PortInfo, shape: number[], length: number, text: string): Tensor {
  const isWhole = !isFloat(port.type) && /^[-+]?\d{1,18}$/.test(text);
  return isWhole
    ? { data: new BigInt64Array(length).fill(BigInt(text)), shape, type: 'int64' }
    : { data: new Float64Array(length).fill(Number(text)), shape, type: 'float64' };
}

const MAX_ELEMENTS = 2 ** 28;

/** Inputs that nothing is given for are random, or an error if `isRandomAllowed` is false. */
export async function makeInputs(flags: Flags, ports: readonly PortInfo[], wishes: Wishes, isRandomAllowed: boolean) {
  const missing = ports.filter(({ name }) => !wishes.values.has(name));
  if (missing.length > 0 && !isRandomAllowed) {
    const list = missing.map((port) => `'${port.name}' (${formatInfo(port)})`).join(', ');
    throw new UsageError(`give --input NAME=FILE for ${list}, or --seed N for random values`);
  }
  const dimensions = dimensionsFrom(flags, ports, wishes);
  let state = toInteger(flags.seed ?? '1', '--seed', 0);
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const entries: [string, Tensor][] = [];
  for (const port of ports) {
    const what = `the input '${port.name}'`;
    const shape = wishes.shapes.get(port.name) ?? chooseShape(port, dimensions);
    if (!fits(port, shape)) throw new Error(`${what} must be ${formatInfo(port)}, but was given [${shape.join(', ')}]`);
    let value = wishes.values.get(port.name);
    const length = shape.reduce((a, b) => a * b, 1);
    if (typeof value !== 'object' && length > MAX_ELEMENTS)
      throw new Error(`${what} would be over the limit of ${MAX_ELEMENTS} elements`);
    if (typeof value === 'string') value = filledTensor(port, shape, length, value);
    entries.push([
      port.name,
      await (value ? convertTo(value, port.type, what) : randomTensor(port, shape, length, next)),
    ]);
  }
  return Object.fromEntries(entries);
}
