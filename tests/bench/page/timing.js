// One engine with one model at a time, driven by hosts.mjs.
import { engines } from './engines.js';
import { files } from './files.js';

/** A sample spans at least this long, so that the timer's resolution doesn't matter. */
const SAMPLE_MS = 5;

const MOST_COMPARED = 2000;

const rounded = (Type) => (values) => Type.from(values, Math.round);
const FILLERS = {
  float32: (values) => Float32Array.from(values),
  float64: (values) => Float64Array.from(values),
  bool: rounded(Uint8Array),
  uint8: rounded(Uint8Array),
  int8: rounded(Int8Array),
  int32: rounded(Int32Array),
  int64: (values) => BigInt64Array.from(values, (value) => BigInt(Math.round(value))),
};

let state = 1;
const random = () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;

function noise({ shape, range: [low, high] }) {
  const length = shape.reduce((product, size) => product * size, 1);
  return Array.from({ length }, () => low + (high - low) * random());
}

/** RGB within the range, of a seeded crop. */
async function pixels({ shape: [, height, width], photo, range: [low, high] = [0, 1] }) {
  const bitmap = await createImageBitmap(await (await fetch(`/samples/${photo}`)).blob());
  const context = new OffscreenCanvas(width, height).getContext('2d');
  context.drawImage(bitmap, 0, 0, width * (1 + random() / 4), height);
  const colours = [...context.getImageData(0, 0, width, height).data].filter((_, i) => i % 4 !== 3);
  return colours.map((value) => low + ((high - low) * value) / 255);
}

async function fill(input) {
  return { ...input, data: FILLERS[input.type](input.photo ? await pixels(input) : noise(input)) };
}

let model;
/** Two sets of inputs, taken in turn, so that no engine can reuse a result. */
let frames;
let turn = 0;

globalThis.bench = {
  /** Milliseconds from holding the model's bytes to its first result, with the engine's own download. */
  async start(engine, url, inputs, threads) {
    await model?.dispose();
    model = undefined;
    state = 1;
    frames = [await Promise.all(inputs.map(fill)), await Promise.all(inputs.map(fill))];
    const bytes = await files.read(url);
    const start = performance.now();
    model = await engines[engine](bytes, threads);
    await model.run(frames[0]);
    return performance.now() - start;
  },

  /** Samples of the milliseconds that one run takes. */
  async sample(durationMs) {
    const samples = [];
    const end = performance.now() + durationMs;
    for (let start; (start = performance.now()) < end;) {
      let runs = 0;
      for (; performance.now() - start < SAMPLE_MS; runs++) await model.run(frames[turn++ % 2]);
      samples.push((performance.now() - start) / runs);
    }
    return samples;
  },

  /** The milliseconds of one `runSync`, with no promise between runs. */
  timeRunSync() {
    const RUNS = 20_000;
    const samples = Array.from({ length: 10 }, () => {
      const start = performance.now();
      for (let i = 0; i < RUNS; i++) model.runSync(frames[i % 2]);
      return (performance.now() - start) / RUNS;
    });
    return Math.min(...samples);
  },

  timeLifecycle: async (convolutions) => (await import('./lifecycle.js')).timeLifecycle(convolutions),

  /** Evenly spaced values of each output. */
  async outputs() {
    const spaced = (data) => {
      const step = Math.ceil(data.length / MOST_COMPARED) | 1;
      return Array.from({ length: Math.ceil(data.length / step) }, (_, i) => Number(data[i * step]));
    };
    return Object.fromEntries(Object.entries(await model.run(frames[0])).map(([name, data]) => [name, spaced(data)]));
  },
};
