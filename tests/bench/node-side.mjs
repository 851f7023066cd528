// Stands in for a page: runs page/timing.js in a worker of Node, with files in place of a server.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { parentPort, workerData as folders } from 'node:worker_threads';
import { files } from './page/files.js';
import './page/timing.js';

function locate(url) {
  const [, folder, ...rest] = url.replace('ort.wasm.min', 'ort.node.min').split('/');
  return path.join(folders[folder], ...rest);
}

files.import = (url) => import(pathToFileURL(locate(url)).href);
files.read = (url) => readFile(locate(url));
parentPort.on('message', async ([method, ...args]) => {
  parentPort.postMessage(await globalThis.bench[method](...args));
});
