// Runs the design in a worker after each edit.
import { signal } from '@preact/signals';
import type { Remote } from 'comlink';
import { Task } from '../shared/task.js';
import { connect } from '../shared/workers.js';
import { design } from './history.js';
import type { Evaluator, Outcome } from './worker.js';

export const outcome = signal<Outcome>();
export const evaluating = new Task();
let worker: { evaluator: Promise<Remote<Evaluator>>; life: AbortController } | undefined;

function startWorker() {
  const life = new AbortController();
  const create = () => new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' });
  return { life, evaluator: connect<Evaluator>(create, life.signal) };
}

design.subscribe((wanted) =>
  evaluating.start('Loading weftnn', "Can't run the network", async ({ signal }) => {
    try {
      const result = await (await (worker ??= startWorker()).evaluator).evaluate(wanted);
      if (!signal.aborted) outcome.value = result;
    } catch (error) {
      if (signal.aborted) return;
      // The next try gets a new worker, and no values of an earlier design stay on show.
      worker?.life.abort();
      worker = outcome.value = undefined;
      throw error;
    }
  }),
);
