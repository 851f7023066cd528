import os from 'node:os';
import workerThreads from 'node:worker_threads';
import { networkOf } from './support.mjs';

const pattern = (length, step) => Float32Array.from({ length }, (_, i) => (((i * step) % 211) - 105) / 400);

export const script = (source) => new URL(`data:text/javascript,${encodeURIComponent(source)}`);

export const image = (height) => ({ x: { data: pattern(height * 48 * 16, 37), shape: [1, height, 48, 16] } });

/** Convolutions that are large enough to be shared, on an image of any height. */
export function convolutions(channels = 16) {
  return networkOf({ shape: [1, 'height', 48, 16] }, (net, x) => {
    const convolve = (input, outputs, size, inputs) =>
      net.addConvolutionLayer({}, [
        input,
        { data: pattern(outputs * size * size * inputs, 17 + size), shape: [outputs, size, size, inputs] },
      ]);
    return net.addSoftmaxLayer({}, convolve(convolve(convolve(x, channels, 3, 16), 24, 1, channels), 8, 2, 24));
  }).serialize();
}

/** Makes the host seem to have this many cores, and returns a list that gains each worker as it starts. */
export function watchWorkers(t, cores, replaceScript = (url) => url) {
  t.mock.method(os, 'availableParallelism', () => cores);
  const { Worker } = workerThreads;
  const workers = [];
  t.after(() => (workerThreads.Worker = Worker));
  workerThreads.Worker = class extends Worker {
    constructor(url, options) {
      super(replaceScript(url), options);
      this.exited = new Promise((resolve) => this.on('exit', resolve));
      workers.push(this);
    }

    postMessage(message, transfer) {
      if (message.memory) this.briefing = message;
      super.postMessage(message, transfer);
    }
  };
  return workers;
}

/** Holds the process until they have all exited. */
export async function allEnded(workers) {
  for (const worker of workers) worker.ref();
  await Promise.all(workers.map(({ exited }) => exited));
}
