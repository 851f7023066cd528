import { WeftError, isRecord, wrongKind } from '../base/errors.js';
import type { PortInfo } from '../engine/reports.js';
import { toGpuTensor, toTensor } from '../tensors/checks.js';
import { copyElements, copyTensor } from '../tensors/copies.js';
import { type GpuBuffer, type GpuTensorLike, isGpuBuffer } from '../tensors/gpu-types.js';
import { Handle, type HandleHome, type TensorHandle, checkHasGpu } from '../tensors/handle.js';
import { type Tensor, type TensorData, type TensorLike, formatInfo, viewAs } from '../tensors/tensor.js';

export type Inputs = Readonly<Record<string, TensorLike | TensorHandle | GpuTensorLike>>;
/** `Kept` are the names in the option `keep`. */
export type Results<Kept extends string = never> = Record<string, Tensor> & Record<Kept, TensorHandle>;
export type OutputArrays = Readonly<Record<string, ArrayBufferView | GpuBuffer>>;

/** An input once it is checked. One that is left to the state is undefined, and `data` may still be a GPUBuffer. */
export type Feed = Tensor | Handle | undefined;

/** What a run is to do with its outputs. */
export interface Wishes {
  outputs?: OutputArrays | undefined;
  keep?: readonly string[] | undefined;
}

export interface NamedPort {
  readonly info: PortInfo;
  /** For messages. */
  readonly what: string;
  readonly isState: boolean;
}

export interface Ends extends Record<'inputs' | 'outputs', readonly PortInfo[]> {
  state: Readonly<Record<string, string>>;
}

export const isData = (feed: Feed): feed is Tensor => feed !== undefined && 'data' in feed;

export const isBuffer = (feed: Feed): feed is Tensor & { data: GpuBuffer } => isData(feed) && isGpuBuffer(feed.data);

/** A handle needs no copy, since it never changes. */
export const copyFeed = (feed: Feed): Feed => (isData(feed) && !isGpuBuffer(feed.data) ? copyTensor(feed) : feed);

export const arrayFor = ({ info }: NamedPort, arrays: OutputArrays | undefined): TensorData | undefined =>
  arrays && Object.hasOwn(arrays, info.name) ? viewAs(arrays[info.name], info.type) : undefined;

export function bufferFor({ info }: NamedPort, arrays: OutputArrays | undefined): GpuBuffer | undefined {
  const given = arrays?.[info.name];
  return isGpuBuffer(given) ? given : undefined;
}

const listNames = (ports: readonly NamedPort[], suffix = '') =>
  ports.map(({ info }) => `'${info.name}'${suffix}`).join(', ');

function checkName(name: string, ports: readonly NamedPort[], side: string): void {
  for (let i = 0; i < ports.length; i++) if (ports[i]?.info.name === name) return;
  const names = listNames(ports);
  throw new WeftError('invalid-input', `the model has no ${side} '${name}'${names && `, only ${names}`}`);
}

function checkNames(given: unknown, ports: readonly NamedPort[], side: string): void {
  if (!isRecord(given))
    throw wrongKind(`the ${side}s`, `an object such as { ${listNames(ports, ': ...')} }`, given, 'invalid-input');
  let position = 0;
  for (const name in given) if (ports[position++]?.info.name !== name) checkName(name, ports, side);
}

/** Checks what a user gives to a run against a model's inputs and outputs. Valid ones make no garbage. */
export class Signature {
  readonly inputs: readonly NamedPort[];
  readonly outputs: readonly NamedPort[];
  readonly #home: HandleHome;

  constructor({ inputs, outputs, state }: Ends, home: HandleHome) {
    const toPorts = (infos: readonly PortInfo[], side: string, stateNames: string[]) =>
      infos.map((info) => ({
        info: { ...info, shape: [...info.shape] },
        what: `the ${side} '${info.name}'`,
        isState: stateNames.includes(info.name),
      }));
    this.inputs = toPorts(inputs, 'input', Object.keys(state));
    this.outputs = toPorts(outputs, 'output', Object.values(state));
    this.#home = home;
  }

  /** The feeds in the order of the inputs. It reuses the list, and the objects in it, if it is given one. */
  checkInputs(inputs: Inputs, feeds: Feed[] = []): Feed[] {
    checkNames(inputs, this.inputs, 'input');
    for (let i = 0; i < this.inputs.length; i++) {
      const { info, what, isState } = this.inputs[i] as NamedPort;
      const value = Object.hasOwn(inputs, info.name) ? inputs[info.name] : undefined;
      const data = (value as Partial<Tensor> | undefined)?.data ?? value;
      if (value instanceof Handle) {
        value.check(this.#home, what);
        if (value.type !== info.type) throw wrongKind(`the type of ${what}`, info.type, value.type, 'invalid-input');
        feeds[i] = value;
      } else if (isGpuBuffer(data)) {
        checkHasGpu(this.#home, what);
        feeds[i] = toGpuTensor(value as object, data, what, info) as unknown as Tensor;
      } else if (value !== undefined) {
        const earlier = feeds[i];
        feeds[i] = toTensor(value, what, info, isData(earlier) ? earlier : undefined);
      } else if (isState) {
        feeds[i] = undefined;
      } else {
        throw new WeftError('invalid-input', `${what}, ${formatInfo(info)}, is missing`);
      }
    }
    return feeds;
  }

  copyInputs(inputs: Inputs): Record<string, Tensor | Handle> {
    const entries = this.checkInputs(inputs).map((feed, i) => [this.inputs[i]?.info.name, copyFeed(feed)] as const);
    return Object.fromEntries(entries.filter(([, feed]) => feed)) as Record<string, Tensor | Handle>;
  }

  checkWishes({ outputs, keep }: Wishes): void {
    if (outputs !== undefined) {
      checkNames(outputs, this.outputs, 'output');
      for (let i = 0; i < this.outputs.length; i++) {
        const port = this.outputs[i] as NamedPort;
        const { name, type } = port.info;
        if (bufferFor(port, outputs)) checkHasGpu(this.#home, port.what);
        else if (Object.hasOwn(outputs, name) && !arrayFor(port, outputs))
          throw wrongKind(`the array for ${port.what}`, `a typed array of ${type}`, outputs[name], 'invalid-input');
      }
    }
    if (keep === undefined) return;
    if (!Array.isArray(keep)) throw wrongKind("the option 'keep'", 'an array of names', keep);
    for (const name of keep as string[]) {
      checkName(name, this.outputs, 'output');
      if (outputs && Object.hasOwn(outputs, name))
        throw new WeftError('invalid-argument', `the output '${name}' can't be in both 'keep' and 'outputs'`);
    }
  }

  /** Copies a result's elements into the user's array for it. */
  static fill({ what, info }: NamedPort, own: TensorData, data: TensorData, shape: number[]): TensorData {
    if (own.length !== data.length) {
      const problem = `of ${data.length} elements, but its array holds ${own.length}`;
      throw new WeftError('invalid-input', `${what} is ${formatInfo({ shape, type: info.type })}, ${problem}`);
    }
    copyElements(own, data);
    return own;
  }
}
