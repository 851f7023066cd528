// In a page: steps of a decoder that keeps its cache through `state`, in turns with reading as many bytes.
import { load } from '/dist/index.js';

const WARM_UP_STEPS = 16;
const STEPS_PER_ROUND = 4;
const PAGE_BYTES = 65536;

async function readerOf(bytes) {
  const memory = new WebAssembly.Memory({ initial: Math.ceil(bytes / PAGE_BYTES) });
  // Pages that were never written would all be one page of zeros.
  new Uint8Array(memory.buffer).fill(1);
  const { instance } = await WebAssembly.instantiateStreaming(fetch('/built/read-memory.wasm'), { env: { memory } });
  return () => instance.exports.read(32 * Math.floor(bytes / 128));
}

function timeOf(action) {
  const start = performance.now();
  for (let i = 0; i < STEPS_PER_ROUND; i++) action();
  return (performance.now() - start) / STEPS_PER_ROUND;
}

/** Noise, since a step takes as long whatever the cache holds. */
function cacheOf({ type, shape: [, heads, , size] }, length) {
  const count = heads * length * size;
  const data =
    type === 'float16'
      ? new Uint16Array(count).map(() => 0x3000 + 0x800 * Math.random())
      : new Float32Array(count).map(() => Math.random() - 0.5);
  return { data, shape: [1, heads, length, size], type };
}

/** Resolves to the bytes that a step reads, and to each round's milliseconds for a step and for reading those. */
export async function timeSteps({ url, fileBytes, length, rounds }) {
  const model = await load(url, { state: 'auto', threads: 1 });
  const integers = (...values) => ({ data: BigInt64Array.from(values, BigInt), shape: [1, values.length] });
  const ones = new BigInt64Array(length + rounds * STEPS_PER_ROUND + 1).fill(1n);
  const logits = { logits: new Float32Array(model.outputs[0].shape.at(-1)) };
  let position = length - WARM_UP_STEPS;
  const step = (seed) => {
    const attention_mask = { data: ones.subarray(0, position + 1), shape: [1, position + 1] };
    const inputs = { input_ids: integers(1000), position_ids: integers(position++), attention_mask };
    model.runSync({ ...inputs, ...seed }, { outputs: logits });
  };

  const caches = model.inputs.filter(({ name }) => name in model.state);
  const seed = caches.map((port) => [port.name, cacheOf(port, position)]);
  const cacheBytes = (seed.reduce((sum, [, { data }]) => sum + data.byteLength, 0) * length) / position;
  const read = await readerOf(fileBytes + cacheBytes);
  step(Object.fromEntries(seed));
  while (position < length) step();
  timeOf(read);
  const times = Array.from({ length: rounds }, () => ({ step: timeOf(step), read: timeOf(read) }));
  if (!logits.logits.every(Number.isFinite)) throw new Error('the logits are not finite');
  return { bytes: fileBytes + cacheBytes, times };
}
