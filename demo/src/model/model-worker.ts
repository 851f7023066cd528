import { type Remote, proxy } from 'comlink';
import type { Report } from '../shared/task.js';
import { connect } from '../shared/workers.js';
import type { Description, Examiner, ModelFiles } from './worker/examiner.js';

/** How long a job has to stop by itself. CpuRef can't within a layer, so the worker is then ended. */
const GRACE_MS = 1000;

/** The page's end of the worker that holds a model. A worker that had to be ended is replaced when it is next needed. */
export class ModelWorker {
  readonly #files: ModelFiles;
  #life?: AbortController;
  #opened?: Promise<{ examiner: Remote<Examiner>; description: Description }>;
  #stopping?: Promise<void>;

  constructor(files: ModelFiles) {
    this.#files = files;
  }

  async open(report: Report): Promise<Description> {
    return (await this.#connect(report)).description;
  }

  /** The signal stops the job, and any others that wait behind it. */
  async ask<T>(job: (examiner: Remote<Examiner>) => Promise<T>, signal?: AbortSignal): Promise<T> {
    await this.#stopping;
    const { examiner } = await this.#connect(() => undefined);
    signal?.throwIfAborted();
    const stop = () => void (this.#stopping = this.#stop(examiner));
    signal?.addEventListener('abort', stop);
    return job(examiner).finally(() => signal?.removeEventListener('abort', stop));
  }

  end(): void {
    this.#life?.abort();
    this.#opened = undefined;
  }

  #connect(report: Report) {
    const start = async () => {
      const create = () => new Worker(new URL('./worker/main.ts', import.meta.url), { type: 'module' });
      const examiner = await connect<Examiner>(create, (this.#life = new AbortController()).signal);
      return { examiner, description: await examiner.open(this.#files, proxy(report)) };
    };
    return (this.#opened ??= start().catch((error) => {
      this.end();
      throw error;
    }));
  }

  async #stop(examiner: Remote<Examiner>): Promise<void> {
    const isLate = new Promise((resolve) => setTimeout(resolve, GRACE_MS, true));
    if (await Promise.race([examiner.stop(), isLate])) this.end();
  }
}
