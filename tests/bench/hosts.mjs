// Where the engines run: each in a page of a browser, or in a worker of Node.
import { once } from 'node:events';
import os from 'node:os';
import path from 'node:path';
import { Worker } from 'node:worker_threads';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { root, run } from '../../wasm/toolchain/process.mjs';
import { ENGINES } from '../browser/engines.mjs';
import { ISOLATION, serve } from '../browser/server.mjs';

/** The command-line options that every benchmark has. */
export const COMMON_OPTIONS = {
  only: { type: 'string', default: '' },
  browser: { type: 'string', default: 'Chromium' },
  'js-flags': { type: 'string' },
  'no-build': { type: 'boolean' },
};

/** With threads, LiteRT.js looks for its files beside the page. */
function sendToLiteRt(url, response) {
  if (url.startsWith('/litert_')) response.writeHead(302, { Location: `/peers/@litertjs/core/wasm${url}` }).end();
}

async function openPageSide(browser, folders) {
  const page = await browser.newPage();
  await page.goto(await serve(folders, ISOLATION, sendToLiteRt));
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
  const known = Object.keys(ENGINES);
  if (!known.includes(options.browser)) throw new Error(`--browser takes ${known.join(', ')}, not ${options.browser}`);
  if (!options['no-build']) run(process.execPath, ['wasm/toolchain/build.mjs']);
  const flags = options['js-flags'] ? [`--js-flags=${options['js-flags']}`] : [];
  const browser = options.node ? undefined : await ENGINES[options.browser](flags);
  const host = browser
    ? `${options.browser} ${(await browser.version()).replace('firefox/', '')}`
    : `Node ${process.version}`;
  console.log(`${host}, ${os.cpus()[0].model}, ${options.threads ?? 1} thread(s)\n`);
  const openSide = browser ? (folders) => openPageSide(browser, folders) : openWorkerSide;
  try {
    await body((models) => hostFor(openSide, models), browser);
  } finally {
    await browser?.close();
  }
}
