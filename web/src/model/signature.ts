import { WeftError, isRecord, wrongKind } from '../base/errors.js';
import type { PortInfo } from '../engine/reports.js';
import { toTensor } from '../tensors/checks.js';
import { copyElements, copyTensor } from '../tensors/copies.js';
import { type Tensor, type TensorData, type TensorLike, formatInfo, viewAs } from '../tensors/tensor.js';

export type Inputs = Readonly<Record<string, TensorLike>>;
export type Results = Record<string, Tensor>;
export type OutputArrays = Readonly<Record<string, ArrayBufferView>>;

export interface NamedPort {
  readonly info: PortInfo;
  /** For messages. */
  readonly what: string;
}

function checkNames(given: unknown, ports: readonly NamedPort[], side: string): void {
  if (!isRecord(given)) {
    const example = `{ ${ports.map(({ info }) => `'${info.name}': ...`).join(', ')} }`;
    throw wrongKind(`the ${side}s`, `an object such as ${example}`, given, 'invalid-input');
  }
  let position = 0;
  for (const name in given) {
    if (ports[position++]?.info.name === name || ports.some(({ info }) => info.name === name)) continue;
    const names = ports.map(({ info }) => `'${info.name}'`).join(', ');
    throw new WeftError('invalid-input', `the model has no ${side} '${name}'${names && `, only ${names}`}`);
  }
}

/** Checks what a user gives to a run against a model's inputs and outputs. */
export class Signature {
  readonly inputs: readonly NamedPort[];
  readonly outputs: readonly NamedPort[];

  constructor({ inputs, outputs }: Record<'inputs' | 'outputs', readonly PortInfo[]>) {
    const toPorts = (infos: readonly PortInfo[], side: string) =>
      infos.map((info) => ({ info: { ...info, shape: [...info.shape] }, what: `the ${side} '${info.name}'` }));
    this.inputs = toPorts(inputs, 'input');
    this.outputs = toPorts(outputs, 'output');
  }

  /** The tensors in the order of the inputs. */
  checkInputs(inputs: Inputs): Tensor[] {
    checkNames(inputs, this.inputs, 'input');
    return this.inputs.map(({ info, what }) => {
      const value = Object.hasOwn(inputs, info.name) ? inputs[info.name] : undefined;
      if (value === undefined) throw new WeftError('invalid-input', `${what}, ${formatInfo(info)}, is missing`);
      return toTensor(value, what, info);
    });
  }

  copyInputs(inputs: Inputs): Record<string, Tensor> {
    const tensors = this.checkInputs(inputs);
    return Object.fromEntries(this.inputs.map(({ info }, i) => [info.name, copyTensor(tensors[i] as Tensor)]));
  }

  checkOutputArrays(arrays: OutputArrays): void {
    checkNames(arrays, this.outputs, 'output');
    for (const { info, what } of this.outputs) {
      if (Object.hasOwn(arrays, info.name) && !viewAs(arrays[info.name], info.type)) {
        throw wrongKind(`the array for ${what}`, `a typed array of ${info.type}`, arrays[info.name], 'invalid-input');
      }
    }
  }

  /** Copies a result into the user's array for that output and returns it, if there is one. */
  static fillOwnArray(
    { info, what }: NamedPort,
    result: Tensor,
    arrays: OutputArrays | undefined,
  ): TensorData | undefined {
    const own = arrays && Object.hasOwn(arrays, info.name) ? viewAs(arrays[info.name], info.type) : undefined;
    if (own && own.length !== result.data.length) {
      const problem = `of ${result.data.length} elements, but its array holds ${own.length}`;
      throw new WeftError('invalid-input', `${what} is ${formatInfo(result)}, ${problem}`);
    }
    if (own) copyElements(own, result.data);
    return own;
  }
}
