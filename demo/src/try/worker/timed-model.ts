import type { Inputs, Model, PortInfo, Results } from 'weftnn';

/** A model that adds up the time of its runs. */
export class TimedModel {
  readonly inputs: readonly PortInfo[];
  readonly outputs: readonly PortInfo[];
  readonly #model: Model;
  #ms = 0;

  constructor(model: Model) {
    this.inputs = model.inputs;
    this.outputs = model.outputs;
    this.#model = model;
  }

  run(inputs: Inputs): Results {
    const start = performance.now();
    const results = this.#model.runSync(inputs);
    this.#ms += performance.now() - start;
    return results;
  }

  /** The time since the last call. */
  takeMs(): number {
    const ms = this.#ms;
    this.#ms = 0;
    return ms;
  }
}
