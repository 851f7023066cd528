import type { Model, PortInfo, Tensor } from 'weftnn';
import { type Choice, choiceOf } from '../../shared/device.js';

/** A model of one input, which adds up the time of its runs. */
export class TimedModel {
  readonly inputs: readonly PortInfo[];
  readonly #model: Model;
  #ms = 0;

  constructor(model: Model) {
    this.inputs = model.inputs;
    this.#model = model;
  }

  get choice(): Choice {
    return choiceOf(this.#model);
  }

  /** Resolves to the outputs, in the model's order. */
  async run(input: Tensor): Promise<Tensor[]> {
    const start = performance.now();
    const results = await this.#model.run({ [this.inputs[0]!.name]: input });
    this.#ms += performance.now() - start;
    return this.#model.outputs.map(({ name }) => results[name]!);
  }

  /** The time since the last call. */
  takeMs(): number {
    const ms = this.#ms;
    this.#ms = 0;
    return ms;
  }
}
