import { transfer } from 'comlink';
import type { Model, Network, PortInfo, Results, Runtime } from 'weftnn';
import { messageOf } from '../../shared/errors.js';
import { writeNpy } from '../../shared/npy.js';
import { startRuntime } from '../../shared/runtime.js';
import type { Report } from '../../shared/task.js';
import { Turns } from '../../shared/turns.js';
import type { Diagram, TensorId, View } from '../diagram.js';
import type { Plan } from '../input-plan.js';
import { isQuantized } from './layer-labels.js';
import { makeDiagrams } from './make-diagrams.js';
import { makeInputs } from './make-inputs.js';
import { matchFiles } from './match-files.js';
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
  isQuantized: boolean;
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
  readonly #turns = new Turns();
  #stopper = new AbortController();

  async open({ model, data }: ModelFiles, report: Report): Promise<Description> {
    report({ label: 'Loading weftnn' });
    const runtime = (this.#runtime = await startRuntime());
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
    const written = this.#network.toJSON();
    const diagrams = makeDiagrams(written, this.#plain.toJSON());
    return { inputs: this.#plain.inputs, diagrams, isQuantized: isQuantized(written) };
  }

  matchFiles(files: File[]): Promise<number[]> {
    return matchFiles(files, this.#plain.inputs);
  }

  /** Rejects unless the model runs on them. */
  makeWorkingInputs(plan: Plan): Promise<Results> {
    return this.#inTurn(async (signal) => {
      const inputs = await makeInputs(this.#plain.inputs, plan);
      await this.#plain.run(inputs, { signal }).catch((error) => {
        throw new Error(`the model doesn't run on these inputs: ${messageOf(error)}`);
      });
      return inputs;
    });
  }

  run(plan: Plan): Promise<RunReport> {
    return this.#inTurn(async (signal) => {
      const inputs = await makeInputs(this.#plain.inputs, plan);
      const timing = await timeLayers(this.#plain, inputs, signal);
      this.#debugged ??= await this.#runtime.load(this.#network, { debug: true });
      const found = await survey(this.#debugged, inputs, signal);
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
    return this.#inTurn(async (signal) => {
      // Holding an arrow key asks for many, and the page shows only the last.
      if (id !== this.#newestWanted) return undefined;
      if (this.#watched?.id.guid !== id.guid || this.#watched.id.slot !== id.slot) {
        const captured = await capture(this.#debugged!, this.#inputs, id, signal);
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

  /** Gives up the jobs that were asked for so far, and resolves once they have ended. */
  async stop(): Promise<void> {
    this.#stopper.abort();
    this.#stopper = new AbortController();
    await this.#turns.take(() => Promise.resolve());
  }

  /** A model has one debug callback, so the jobs that set it must not overlap. */
  #inTurn<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this.#stopper;
    return this.#turns.take(() => job(signal));
  }
}
