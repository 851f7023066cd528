// Loads and runs cut and corrupted copies of a model.
import { load } from 'weftnn';

const ARRAYS = { float32: Float32Array, int8: Int8Array, int32: Int32Array, int64: BigInt64Array, uint8: Uint8Array };
const CODES = /^(invalid-(model|network|input)|unsupported|limit-exceeded|out-of-memory|read-failed)$/;

/** Returns a function that gives whole numbers below its argument. */
function dice(seed) {
  let state = seed + 1;
  const below = (count) => (state = (state * 48271) % 0x7fffffff) % count;
  for (let i = 0; i < 4; i++) below(1);
  return below;
}

/** Nearly all of a file is weights, where damage does no harm. Sizes and offsets are small bytes among others. */
function findStructure(bytes, below) {
  for (let tries = 0; ; tries++) {
    const at = below(bytes.length);
    const around = bytes.subarray(Math.max(at - 12, 0), at + 12);
    const isPlain = around.filter((byte) => byte >= 0x80).length <= 2 && around.filter(Boolean).length >= 3;
    if ((isPlain && bytes[at] < 0x20) || tries === 10_000) return at;
  }
}

const EXTREMES = [0, 1, 0x7f, 0xffff, 0x1000000, 0x7fffffff, 0x80000000, 0xffffffff];

const DAMAGES = {
  cut: (bytes, at, below) => bytes.subarray(0, below(2) ? at : below(bytes.length)),
  bit: (bytes, at, below) => bytes.with(at, bytes[at] ^ (1 << below(8))),
  byte: (bytes, at, below) => bytes.with(at, below(256)),
  neighbour: (bytes, at, below) => bytes.with(at, bytes[at] + (below(2) ? 1 : -1)),
  word(bytes, at, below) {
    const copy = bytes.slice();
    new DataView(copy.buffer).setUint32(Math.min(at, bytes.length - 4) & ~3, EXTREMES[below(EXTREMES.length)], true);
    return copy;
  },
  zeros: (bytes, at, below) => bytes.slice().fill(0, at, at + (4 << below(8))),
  gap: (bytes, at, below) => bytes.slice().copyWithin(at, at + 1 + below(64)),
};

/** The same seed gives the same copy. */
export function damage(bytes, seed) {
  const below = dice(seed);
  const kind = Object.keys(DAMAGES)[below(Object.keys(DAMAGES).length)];
  const at = findStructure(bytes, below);
  return { copy: DAMAGES[kind](bytes, at, below), title: `seed ${seed} (${kind} at ${at})` };
}

/** Takes a list of { name, type, shape, range }. */
export function feedOf(inputs) {
  const tensorOf = ({ type, shape, range = [1] }) => {
    const data = new ARRAYS[type](shape.reduce((product, size) => product * size, 1));
    return { type, shape, data: data.fill(type === 'int64' ? BigInt(range[0]) : range[0]) };
  };
  return Object.fromEntries(inputs.map((input) => [input.name, tensorOf(input)]));
}

/** The outcome is 'ran' or an error's code. `fault` is set if that is not an error that a bad model may cause. */
export async function attempt(bytes, feed) {
  const { instantiate } = WebAssembly;
  let memory;
  WebAssembly.instantiate = async (...args) => {
    const instance = await instantiate(...args);
    memory ??= Object.values(instance.exports).find((each) => each instanceof WebAssembly.Memory);
    return instance;
  };
  const before = process.cpuUsage();
  const result = { outcome: 'ran' };
  let model;
  try {
    model = await load(bytes, { threads: 1 });
    model.runSync(feed);
  } catch (error) {
    result.outcome = error.code;
    if (!CODES.test(error.code)) result.fault = `${error.code}: ${error.message}`;
  } finally {
    model?.dispose();
    WebAssembly.instantiate = instantiate;
  }
  const { user, system } = process.cpuUsage(before);
  return { ...result, ms: (user + system) / 1000, megabytes: memory.buffer.byteLength / 2 ** 20 };
}
