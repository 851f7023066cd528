// Workers, as browsers and Node each have them.
import { messageOf } from '../base/errors.js';
import { nodeModule } from '../base/node.js';
import { folderLeftBehind } from './own-files.js';

export interface Link {
  post(message: unknown, transfer?: (ArrayBuffer | MessagePort)[]): void;
  listen(receive: (message: unknown) => void): void;
}

export interface WorkerLink extends Link {
  /** The handler is given what went wrong if the worker fails to start, or dies. */
  onFailure(handler: (problem: string) => void): void;
  /** Whether Node must stay alive for it. At first it needn't. */
  hold(isHeld: boolean): void;
  end(): void;
}

interface NodePort {
  postMessage(message: unknown, transfer?: readonly unknown[]): void;
  on(event: 'message', receive: (message: unknown) => void): unknown;
}

export const canStartWorkers = () => nodeModule('node:worker_threads') !== undefined || typeof Worker === 'function';

function linkInBrowser(port: Pick<Worker, 'postMessage' | 'addEventListener'>): Link {
  return {
    post(message, transfer = []) {
      port.postMessage(message, transfer);
    },
    listen(receive) {
      port.addEventListener('message', ({ data }) => {
        receive(data);
      });
    },
  };
}

function linkInNode(port: NodePort): Link {
  return {
    post(message, transfer) {
      port.postMessage(message, transfer);
    },
    listen(receive) {
      port.on('message', receive);
    },
  };
}

/** For the script of a worker. */
export function parentLink(): Link {
  const port = nodeModule('node:worker_threads')?.parentPort;
  return port ? linkInNode(port) : linkInBrowser(globalThis as unknown as Worker);
}

/** A worker's script must have the page's origin, but may import one from a CDN. */
function startFromAnotherOrigin(url: URL): Worker {
  const script = URL.createObjectURL(new Blob([`import ${JSON.stringify(url.href)}`], { type: 'text/javascript' }));
  try {
    return new Worker(script, { type: 'module' });
  } finally {
    URL.revokeObjectURL(script);
  }
}

/** `startBundled` starts the same file of this package, in the literal form that bundlers look for. */
export function startWorker(file: string, startBundled: () => Worker): WorkerLink {
  const folder = folderLeftBehind();
  const url = new URL(file, folder ?? import.meta.url);
  const threads = nodeModule('node:worker_threads');
  if (threads) {
    // The process's own flags may be ones that a worker refuses, such as those that go with `node -e`.
    const worker = new threads.Worker(url, { execArgv: [] });
    const link = linkInNode(worker);
    const hold = (isHeld: boolean) => {
      worker[isHeld ? 'ref' : 'unref']();
    };
    hold(false);
    return {
      ...link,
      listen(receive) {
        link.listen(receive);
        // The first listener holds the process.
        hold(false);
      },
      onFailure(handler) {
        worker.on('error', (error) => {
          handler(messageOf(error));
        });
        worker.on('exit', () => {
          handler('it has exited');
        });
      },
      hold,
      end: () => void worker.terminate(),
    };
  }
  const isForeign = url.protocol.startsWith('http') && url.origin !== globalThis.origin;
  const worker = isForeign
    ? startFromAnotherOrigin(url)
    : folder
      ? new Worker(url, { type: 'module' })
      : startBundled();
  return {
    ...linkInBrowser(worker),
    onFailure(handler) {
      worker.addEventListener('error', (event) => {
        event.preventDefault();
        handler(event.message || `${file} could not be loaded`);
      });
    },
    hold: () => undefined,
    end() {
      worker.terminate();
    },
  };
}
