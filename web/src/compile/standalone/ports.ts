// The loops here go by index, and make no closures, so that a streaming run leaves no garbage.
import { WeftError } from '../../base/errors.js';
import { type Feed, type NamedPort, type OutputArrays, Signature, arrayFor, isData } from '../../model/signature.js';
import { copyArray, copyElements } from '../../tensors/copies.js';
import { ARRAYS, type Tensor, type TensorData, formatInfo } from '../../tensors/tensor.js';

export type Results = Record<string, Tensor>;

interface Port extends NamedPort {
  /** In the module's memory. */
  readonly elements: TensorData;
}

/** A run may write over its inputs, so the state has arrays of its own. */
interface Link {
  readonly input: number;
  readonly output: Port;
  readonly value: TensorData;
}

function haveSameSizes(a: readonly unknown[] | undefined, b: readonly unknown[]): boolean {
  if (a?.length !== b.length) return false;
  for (let axis = 0; axis < b.length; axis++) if (a[axis] !== b[axis]) return false;
  return true;
}

/** Feeds are in the order of the signature's inputs. */
export function checkShapes(feeds: readonly Feed[], { inputs }: Signature): void {
  for (let i = 0; i < feeds.length; i++) {
    const { info, what } = inputs[i] as NamedPort;
    const shape = feeds[i]?.shape;
    if (!shape || haveSameSizes(shape, info.shape)) continue;
    throw new WeftError(
      'invalid-input',
      `${what} must be ${formatInfo(info)}, but has the shape [${shape.join(', ')}]`,
    );
  }
}

/** A compiled model's inputs, outputs and state. */
export class Ports {
  readonly #inputs: Port[];
  readonly #outputs: Port[];
  readonly #links: Link[];

  constructor({ inputs, outputs }: Signature, state: [string, string][], elements: TensorData[]) {
    const ports = [...inputs, ...outputs].map((port, i) => ({ ...port, elements: elements[i] as TensorData }));
    this.#inputs = ports.slice(0, inputs.length);
    this.#outputs = ports.slice(inputs.length);
    this.#links = state.map(([from, to]) => {
      const output = this.#outputs.find(({ info }) => info.name === to) as Port;
      const value = new ARRAYS[output.info.type](output.elements.length);
      return { input: inputs.findIndex(({ info }) => info.name === from), output, value };
    });
    this.resetState();
  }

  resetState(): void {
    for (const { input, value } of this.#links) {
      const { type, quantization } = (this.#inputs[input] as Port).info;
      const [zero = 0] = quantization?.zeroPoints.length === 1 ? quantization.zeroPoints : [];
      value.fill((type.endsWith('int64') ? BigInt(zero) : zero) as never);
    }
  }

  writeInputs(feeds: readonly Feed[]): void {
    for (let i = 0; i < this.#links.length; i++) {
      const { input, value } = this.#links[i] as Link;
      if (!feeds[input]) copyElements((this.#inputs[input] as Port).elements, value);
    }
    for (let i = 0; i < feeds.length; i++) {
      const feed = feeds[i];
      if (isData(feed)) copyElements((this.#inputs[i] as Port).elements, feed.data);
    }
  }

  readOutputs(arrays: OutputArrays | undefined): Results {
    const entries = [];
    for (const port of this.#outputs) {
      const { name, type } = port.info;
      const own = arrayFor(port, arrays);
      if (port.isState && !own) continue;
      const shape = [...port.info.shape] as number[];
      const data = own ? Signature.fill(port, own, port.elements, shape) : copyArray(port.elements, type);
      entries.push([name, { data, shape, type }]);
    }
    return Object.fromEntries(entries) as Results;
  }

  /** Fills the arrays of earlier results, and returns true, if new results would be just like those. */
  refill(earlier: Results, arrays: OutputArrays): boolean {
    for (let i = 0; i < this.#outputs.length; i++) {
      const port = this.#outputs[i] as Port;
      const { name, type, shape } = port.info;
      const own = arrayFor(port, arrays);
      const result = Object.hasOwn(earlier, name) ? earlier[name] : undefined;
      if (port.isState && !own && !result) continue;
      if (!own || result?.data !== own || result.type !== type || !haveSameSizes(result.shape, shape)) return false;
      Signature.fill(port, own, port.elements, result.shape);
    }
    return true;
  }

  advanceState(): void {
    for (let i = 0; i < this.#links.length; i++) {
      const { output, value } = this.#links[i] as Link;
      copyElements(value, output.elements);
    }
  }
}
