// One engine with one model, in a worker of its own.
import type { Results } from 'weftnn';
import type { ModelFiles } from '../model/worker/examiner.js';
import type { Choice, Device } from '../shared/device.js';
import { download } from '../shared/download.js';
import { DownloadError } from '../shared/errors.js';
import type { Report } from '../shared/task.js';
import { serve } from '../shared/workers.js';
import { type Difference, differenceBetween } from './agreement.js';
import type { Engine, Session, Settings } from './engines/engine.js';

const ENGINES = {
  weftnn: () => import('./engines/weftnn.js'),
  'onnxruntime-web': (device: Device) =>
    device === 'gpu' ? import('./engines/onnxruntime-gpu.js') : import('./engines/onnxruntime-cpu.js'),
  'LiteRT.js': () => import('./engines/litert.js'),
};

export type EngineName = keyof typeof ENGINES;

/** A sample spans at least this long, so that the clock's resolution doesn't matter. */
const SAMPLE_MS = 10;

const bytesOf = async (file: Blob) => new Uint8Array(await file.arrayBuffer());
const gzip = (file: Blob) => new Response(file.stream().pipeThrough(new CompressionStream('gzip'))).blob();

export class Contestant {
  #engine!: Engine;
  #settings!: Settings;
  #files!: Map<string, Blob>;
  #session!: Session;
  #inputs!: Results;
  #loadMs = 0;

  async fetchEngine(name: EngineName, settings: Settings, report: Report): Promise<void> {
    // Whatever this worker fetches from here on is the engine's.
    performance.clearResourceTimings();
    const imported = await ENGINES[name](settings.device).catch(() => {
      throw new DownloadError(`the download of ${name} failed.`);
    });
    [this.#engine, this.#settings] = [imported.engine, settings];
    const urls = await this.#engine.urls(settings);
    this.#files = new Map((await download(name, urls, report)).map((file, i) => [urls[i]!, file]));
  }

  async load(files: ModelFiles): Promise<void> {
    const data = await Promise.all(files.data.map(async (file) => [file.name, await bytesOf(file)] as const));
    const own = await Promise.all([...this.#files.values()].map((file) => file.arrayBuffer()));
    const model = await bytesOf(files.model);
    const start = performance.now();
    this.#session = await this.#engine.start(own, { model, data: Object.fromEntries(data) }, this.#settings);
    this.#loadMs = performance.now() - start;
  }

  /** The time is that from holding the engine's and the model's bytes to the first result. */
  async runFirst(inputs: Results): Promise<{ firstMs: number; threads: number }> {
    const start = performance.now();
    await this.#session.run((this.#inputs = inputs));
    return { firstMs: this.#loadMs + performance.now() - start, threads: this.#session.threads };
  }

  async choose(): Promise<Choice> {
    return this.#session.choose(this.#inputs);
  }

  /** Runs for about this long, and returns samples of the milliseconds that one run takes. */
  async takeTurn(turnMs: number): Promise<number[]> {
    const samples = [];
    const end = performance.now() + turnMs;
    do {
      const start = performance.now();
      let runs = 0;
      do {
        await this.#session.run(this.#inputs);
        runs++;
      } while (performance.now() - start < SAMPLE_MS);
      samples.push((performance.now() - start) / runs);
    } while (performance.now() < end);
    return samples;
  }

  outputs(): Promise<Results> {
    return this.#session.run(this.#inputs);
  }

  async differenceFrom(theirs: Results): Promise<Difference> {
    return differenceBetween(await this.outputs(), theirs);
  }

  /** The size of every file that the engine has fetched. They are gzipped here, since hosts differ in that. */
  async weigh(): Promise<{ bytes: number; gzipped: number }> {
    const urls = new Set(performance.getEntriesByType('resource').map(({ name }) => name));
    for (const url of this.#files.keys()) urls.delete(url);
    const files = [...this.#files.values(), ...(await download('its scripts', [...urls]))];
    const total = (blobs: Blob[]) => blobs.reduce((sum, { size }) => sum + size, 0);
    return { bytes: total(files), gzipped: total(await Promise.all(files.map(gzip))) };
  }
}

serve(new Contestant());
