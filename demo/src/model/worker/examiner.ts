import { transfer } from 'comlink';
import { type Model, type Network, type PortInfo, type Results, type Runtime, createRuntime } from 'weftnn';
import { type Report, messageOf } from '../../shared/task.js';
import type { Diagram, TensorId, View } from '../diagram.js';
import type { Plan } from '../input-plan.js';
import { makeDiagrams } from './make-diagrams.js';
import { makeInputs } from './make-inputs.js';
import { writeNpy } from './npy.js';
import { TensorReader, type TensorReport, type TensorWindow } from './tensor-reader.js';
import { type Timing, timeLayers } from './timing.js';
import { type Survey, capture, survey } from './watching.js';

export interface ModelFiles {
  model: File;
  data: File[];
}

export interface Description {
  inputs: readonly PortInfo[];
  diagrams: Record<View, Diagram>;
}

export interface RunReport extends Survey, Timing {
  threads: number;
}

/** One model: once as it really runs, for its times, and once with every tensor reported. */
export class Examiner {
  #runtime!: Runtime;
  #network!: Network;
  #plain!: Model;
  #debugged?: Model;
  #inputs: Results = {};
  #watched?: { id: TensorId; reader: TensorReader | undefined };
  #newestWanted?: TensorId;
  #queue: Promise<unknown> = Promise.resolve();

  async open({ model, data }: ModelFiles, report: Report): Promise<Description> {
    report({ label: 'Loading weftnn' });
    const runtime = (this.#runtime = await createRuntime());
    this.#network = await runtime
      .parse(model, {
        externalData: Object.fromEntries(data.map((file) => [file.name, file])),
        onProgress: ({ loaded, total }) => report({ label: `Reading ${model.name}`, share: total && loaded / total }),
      })
      .catch((error) => {
        throw new Error(messageOf(error).replace('give that file in externalData', 'open both files together'));
      });
    report({ label: `Optimizing ${model.name}` });
    this.#plain = await runtime.load(this.#network);
    return { inputs: this.#plain.inputs, diagrams: makeDiagrams(this.#network.toJSON(), this.#plain.toJSON()) };
  }

  makeInputs(plan: Plan): Promise<Results> {
    return makeInputs(this.#plain.inputs, plan);
  }

  run(plan: Plan): Promise<RunReport> {
    return this.#inTurn(async () => {
      const inputs = await this.makeInputs(plan);
      const timing = await timeLayers(this.#plain, inputs);
      this.#debugged ??= await this.#runtime.load(this.#network, { debug: true });
      const found = await survey(this.#debugged, inputs);
      this.#inputs = inputs;
      this.#watched = undefined;
      return { ...found, ...timing, threads: this.#plain.threads };
    });
  }

  /**
   * Undefined if the last run didn't make that tensor. It is made again when asked for, since all of a large model's
   * tensors would not fit in memory.
   */
  readTensor(id: TensorId, window: TensorWindow): Promise<TensorReport | undefined> {
    this.#newestWanted = id;
    return this.#inTurn(async () => {
      // Holding an arrow key asks for many, and the page shows only the last.
      if (id !== this.#newestWanted) return undefined;
      if (this.#watched?.id.guid !== id.guid || this.#watched.id.slot !== id.slot) {
        const captured = await capture(this.#debugged!, this.#inputs, id);
        this.#watched = { id, reader: captured && new TensorReader(captured) };
      }
      return this.#watched.reader?.read(window);
    });
  }

  /** The tensor that was last read. */
  saveTensor(): ArrayBuffer {
    return writeNpy(this.#watched!.reader!.tensor);
  }

  saveModel(): Uint8Array<ArrayBuffer> {
    const bytes = this.#network.serialize();
    return transfer(bytes, [bytes.buffer]);
  }

  /** A model has one debug callback, so the jobs that set it must not overlap. */
  #inTurn<T>(job: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(job);
    this.#queue = result.catch(() => undefined);
    return result;
  }
}
