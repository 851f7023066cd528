// Everything slow runs in a worker, whose methods the page calls through Comlink.
import { type Remote, expose, wrap } from 'comlink';
import { withRetries } from './download.js';
import { DownloadError } from './errors.js';

/** Called in a worker, once it is ready. */
export function serve(api: object): void {
  expose(api);
  postMessage('ready');
}

/** The worker ends when the signal fires, and calls to it then never settle. */
export async function connect<Api>(create: () => Worker, signal?: AbortSignal): Promise<Remote<Api>> {
  const start = () =>
    new Promise<Worker>((resolve, reject) => {
      signal?.throwIfAborted();
      const worker = create();
      signal?.addEventListener('abort', () => worker.terminate());
      worker.addEventListener('message', () => resolve(worker), { once: true });
      worker.addEventListener('error', () => reject(new DownloadError("its worker didn't start.")));
    });
  return wrap<Api>(await withRetries(start));
}
