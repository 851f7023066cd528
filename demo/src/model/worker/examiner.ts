import { transfer } from 'comlink';
import type { Model, Network, PortInfo, Results, Runtime } from 'weftnn';
import { BACKENDS, type Choice, type Device, choiceOf, runUntilChosen } from '../../shared/device.js';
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

export interface Diagrams extends Record<View, Diagram> {
  /** It changes whenever the model is optimized anew. */
  version: number;
}

export interface Description {
  inputs: readonly PortInfo[];
  diagrams: Diagrams;
  isQuantized: boolean;
}

export interface RunReport extends Survey, Timing {
  threads: number;
  choice: Choice;
  /** Of the diagrams that its profile refers to. */
  version: number;
}

/** One model: once as it really runs, for its times, and once with every tensor reported. */
export class Examiner {
  #runtime!: Runtime;
  #network!: Network;
  #plain!: Model;
  #asked: Device = 'cpu';
  /** Where the plain model ran when it was last drawn, which is where the debugged one runs. */
  #drawn?: { device: Choice['device']; diagrams: Diagrams };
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
    return { inputs: this.#plain.inputs, diagrams: this.diagrams(), isQuantized: isQuantized(this.#network.toJSON()) };
  }

  /** Of the model as it runs now. Auto, or a GPU that fails, moves it to another graph. */
  diagrams(): Diagrams {
    const { device } = choiceOf(this.#plain);
    if (this.#drawn?.device !== device) {
      this.#debugged?.dispose();
      this.#debugged = undefined;
      const diagrams = makeDiagrams(this.#network.toJSON(), this.#plain.toJSON());
      this.#drawn = { device, diagrams: { ...diagrams, version: Math.random() } };
    }
    return this.#drawn.diagrams;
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

  run(plan: Plan, device: Device): Promise<RunReport> {
    return this.#inTurn(async (signal) => {
      const inputs = await makeInputs(this.#plain.inputs, plan);
      if (device !== this.#asked) await this.#moveTo(device);
      await runUntilChosen(this.#plain, () => this.#plain.run(inputs, { signal }));
      const timing = await timeLayers(this.#plain, inputs, signal);
      const [choice, { version }] = [choiceOf(this.#plain), this.diagrams()];
      this.#debugged ??= await this.#runtime.load(this.#network, { debug: true, backends: BACKENDS[choice.device] });
      const found = await survey(this.#debugged, inputs, signal);
      this.#inputs = inputs;
      this.#watched = undefined;
      return { ...found, ...timing, threads: this.#plain.threads, choice, version };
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
      // This worker may stand in for one that had to be ended.
      if (!this.#debugged) throw new Error('run the model again.');
      if (this.#watched?.id.guid !== id.guid || this.#watched.id.slot !== id.slot) {
        const captured = await capture(this.#debugged, this.#inputs, id, signal);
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

  async #moveTo(device: Device): Promise<void> {
    const moved = await this.#runtime.load(this.#network, { backends: BACKENDS[device] });
    this.#plain.dispose();
    [this.#plain, this.#asked, this.#drawn] = [moved, device, undefined];
  }

  /** A model has one debug callback, so the jobs that set it must not overlap. */
  #inTurn<T>(job: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this.#stopper;
    return this.#turns.take(() => job(signal));
  }
}
