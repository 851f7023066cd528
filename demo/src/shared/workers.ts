// Everything slow runs in a worker, whose methods the page calls through Comlink.
import { type Remote, expose, wrap } from 'comlink';

/** Called in a worker, once it is ready. */
export function serve(api: object): void {
  expose(api);
  postMessage('ready');
}

/** The worker ends when the signal fires, and calls to it then never settle. */
export function connect<Api>(worker: Worker, signal?: AbortSignal): Promise<Remote<Api>> {
  signal?.addEventListener('abort', () => worker.terminate());
  return new Promise((resolve, reject) => {
    worker.addEventListener('message', () => resolve(wrap<Api>(worker)), { once: true });
    worker.addEventListener('error', () => reject(new Error("its worker didn't start. Reload the page to try again.")));
  });
}
