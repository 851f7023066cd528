// Where the engines run: each in a page of Chromium, or in a worker of Node.
import { once } from 'node:events';
import os from 'node:os';
import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { root, run } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { ISOLATION, serve } from '../browser/server.mjs';

/** The command-line options that every benchmark has. */
export const COMMON_OPTIONS = {
  only: { type: 'string', default: '' },
  'js-flags': { type: 'string' },
  'no-build': { type: 'boolean' },
};

async function openPageSide(browser, folders) {
  const { page } = await openPage(browser, await serve(folders, ISOLATION));
  const call = (args) => page.evaluate(([method, ...rest]) => globalThis.bench[method](...rest), args);
  return { call, close: () => page.close() };
}

function openWorkerSide(folders) {
  const worker = new Worker(new URL('node-side.mjs', import.meta.url), { workerData: folders });
  const call = async (args) => {
    worker.postMessage(args);
    return (await once(worker, 'message'))[0];
  };
  return { call, close: () => worker.terminate() };
}

/** Each engine's side is opened when it is first called, and can load the models in one folder. */
function hostFor(openSide, models) {
  const folders = {
    '': path.join(root, 'tests/bench/page'),
    dist: path.join(root, 'dist'),
    peers: npmModules('tests/bench'),
    samples: path.join(root, 'demo/samples'),
    model: models,
  };
  const sides = new Map();
  return {
    /** Calls a method of page/timing.js. */
    async call(engine, ...args) {
      if (!sides.has(engine)) sides.set(engine, await openSide(folders));
      return sides.get(engine).call(args);
    },
    close: () => Promise.all([...sides.values()].map((side) => side.close())),
  };
}

/** Gives `body` a function that makes a host for a folder of models, and the browser if there is one. */
export async function withHosts(options, body) {
  if (!options['no-build']) run(process.execPath, ['wasm/toolchain/build.mjs']);
  const flags = options['js-flags'] ? [`--js-flags=${options['js-flags']}`] : [];
  const browser = options.node ? undefined : await launchChromium(flags);
  console.log(
    `${browser ? `Chromium ${browser.version()}` : `Node ${process.version}`}, ${os.cpus()[0].model}, one thread\n`,
  );
  const openSide = browser ? (folders) => openPageSide(browser, folders) : openWorkerSide;
  try {
    await body((models) => hostFor(openSide, models), browser);
  } finally {
    await browser?.close();
  }
}
