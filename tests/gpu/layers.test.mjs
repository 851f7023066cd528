// What the random trials don't reach: sizes at which a kernel changes its method, and open sizes that cross those.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { spy } from './lavapipe.mjs';
import { createRuntime } from 'weftnn';

const runtime = await createRuntime({ threads: 1 });

let seed = 1;
const noise = () => (seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 31 - 1;
const volume = (shape) => shape.reduce((a, b) => a * b, 1);
const filled = (shape, element = noise) => ({
  shape,
  data: Float32Array.from({ length: volume(shape) }, (_, i) => element(i, shape)),
});
const weights = (...shape) => filled(shape, () => noise() / Math.sqrt(shape.at(-1)));
/** A string in the shape names an open size. */
const input = (shape, element = noise, type = 'float32') => ({ declared: shape, element, type });

function assertAgrees(actual, expected, tolerance, label) {
  assert.equal(actual.length, expected.length, label);
  const agrees = (x, i) =>
    x === expected[i] ||
    Object.is(x, expected[i]) ||
    (typeof x === 'number' && Math.abs(x - expected[i]) / (1 + Math.abs(expected[i])) <= tolerance);
  const wrong = actual.findIndex((x, i) => !agrees(x, i));
  assert.equal(wrong, -1, `${label}: element ${wrong} is ${actual[wrong]}, and should be ${expected[wrong]}`);
}

/** Runs one layer at each of `runs`, which give the open sizes. Only the first may compile anything. */
async function check(type, descriptor, sources, { runs = [{}], outputs = [0], tolerance = 2e-5, dispatches } = {}) {
  const net = runtime.createNetwork();
  const producers = sources.map((source, id) => {
    if (!source?.declared) return source;
    const isHalf = source.type === 'float16';
    const layer = net.addInputLayer(id, { shape: source.declared, type: isHalf ? 'float32' : source.type }, `in${id}`);
    return isHalf ? net.addCastLayer({ type: 'float16' }, layer) : layer;
  });
  const layer = net[`add${type}Layer`](descriptor, producers);
  for (const slot of outputs) net.addOutputLayer(slot, layer.outputSlot(slot), `out${slot}`);
  const gpu = await runtime.load(net, { backends: ['GpuAcc'] });
  const reference = await runtime.load(net, { backends: ['CpuRef'] });
  for (const sizes of runs) {
    const label = `${type} ${JSON.stringify(descriptor)} at ${JSON.stringify(sizes)}`;
    const inputs = {};
    sources.forEach((source, id) => {
      if (!source?.declared) return;
      const shape = source.declared.map((size) => sizes[size] ?? size);
      const { data } = filled(shape, source.element);
      inputs[`in${id}`] = { shape, data: source.type === 'int32' ? Int32Array.from(data) : data };
    });
    let actual;
    const counts = await spy.count(async () => (actual = await gpu.run(inputs)));
    if (sizes !== runs[0]) assert.equal(counts.shaders, 0, label);
    if (sizes.dispatches ?? dispatches) assert.equal(counts.dispatches, sizes.dispatches ?? dispatches, label);
    const expected = await reference.run(inputs);
    for (const name of Object.keys(expected))
      assertAgrees(actual[name].data ?? actual[name], expected[name].data ?? expected[name], tolerance, label);
  }
  gpu.dispose();
  reference.dispose();
}

test('a reduction takes a second dispatch only for long lines', async () => {
  const runs = [
    { h: 3, w: 5, dispatches: 1 },
    { h: 128, w: 128, dispatches: 1 },
    { h: 201, w: 173, dispatches: 2 },
    { h: 0, w: 4 },
    { h: 1, w: 1, dispatches: 1 },
  ];
  await check('Reduce', { operation: 'mean', axes: [1, 2] }, [input([2, 'h', 'w', 8])], { runs });
  await check('Reduce', { operation: 'max', axes: [0, 2] }, [input(['h', 3, 'w'], () => 1e6 * noise(), 'int32')], {
    runs,
  });
  await check('Reduce', { operation: 'min' }, [input([70000, 4])], { dispatches: 2 });
  await check('Pooling', { function: 'max', window: [20, 30] }, [input([2, 20, 30, 6])], { dispatches: 1 });
});

test('softmax and layer normalization merge the parts of long lines', async () => {
  const runs = [{ n: 5, dispatches: 1 }, { n: 1001 }, { n: 40001, dispatches: 2 }, { n: 1 }];
  const mostlyHidden = (i, [, n]) => (i % n < 0.7 * n - 1 ? -Infinity : 20 * noise());
  await check('Softmax', { logarithm: true }, [input([3, 'n'], mostlyHidden)], { runs });
  await check('Softmax', { axis: 0, beta: -2, logarithm: true }, [input(['n', 12])], { runs });
  const drifting = (i) => 1000 + i / 1e4 + noise();
  await check('LayerNormalization', { axis: 1 }, [input([2, 'n', 4], drifting), weights(4), weights(4)], { runs });
  await check('LayerNormalization', { subtractMean: false }, [input([2, 'n'])], { runs });
});

test('resizing to open sizes', async () => {
  const image = input([1, 'h', 'w', 4]);
  const runs = [
    { h: 5, w: 7 },
    { h: 40, w: 33 },
  ];
  await check('Resize', { axes: [1, 2], scales: [2, 3] }, [image], { runs, tolerance: 0, dispatches: 1 });
  for (const coordinates of ['halfPixel', 'asymmetric', 'halfPixelUnshifted', 'alignCorners'])
    await check('Resize', { axes: [1, 2], scales: [2, 15], method: 'linear', coordinates }, [image], { runs });
  await check('Resize', { axes: [1, 2], scales: [1.5, 0.5] }, [image], { runs, tolerance: 0 });
  await check('Resize', { axes: [1, 2], sizes: [3, 4], method: 'cubic', antialias: true }, [image], { runs });
  const region = [-0.2, 0.3, 0.9, 1.4];
  await check('Resize', { axes: [1, 2], sizes: [6, 9], method: 'linear', coordinates: 'region', region }, [image], {
    runs,
  });
});

/** The inputs of a Recurrent layer, up to its initial hidden state. */
function cell(gates, directions, steps, batch, features, units, lengths = null) {
  return [
    input([steps, batch, features]),
    weights(directions, gates * units, features),
    weights(directions, gates * units, units),
    weights(directions, 2 * gates * units),
    lengths,
    input([directions, batch, units]),
  ];
}

test('a small recurrent cell runs all its steps in one dispatch', async () => {
  const runs = [
    { steps: 9, batch: 3 },
    { steps: 1, batch: 1 },
    { steps: 0, batch: 2 },
    { steps: 70, batch: 2 },
  ];
  const lengths = input(['batch'], (i, [batch]) => (batch === 3 ? [9, 0, 4][i] : 0 + (batch === 1)), 'int32');
  const both = { direction: 'bidirectional' };
  const options = { runs, outputs: [0, 1], dispatches: 1 };
  await check('Recurrent', { cell: 'gru', ...both }, cell(3, 2, 'steps', 'batch', 5, 7, lengths), options);
  await check(
    'Recurrent',
    { cell: 'gru', linearBeforeReset: true, clip: 0.8 },
    cell(3, 1, 'steps', 'batch', 8, 48),
    options,
  );
  await check(
    'Recurrent',
    { cell: 'rnn', direction: 'reverse', candidateActivation: 'relu' },
    cell(1, 1, 'steps', 'batch', 3, 2),
    options,
  );
  const lstm = [...cell(4, 2, 'steps', 'batch', 6, 10), input([2, 'batch', 10]), weights(2, 30)];
  await check('Recurrent', { ...both, coupleGates: true }, lstm, { ...options, outputs: [0, 1, 2] });
});

test('larger recurrent cells', async () => {
  const lstm = (...sizes) => [...cell(4, ...sizes), input([sizes[0], sizes[2], sizes[4]])];
  const outputs = [0, 1, 2];
  const runs = [{ steps: 1, dispatches: 1 }, { steps: 6, dispatches: 2 }, { steps: 600 }];
  await check('Recurrent', {}, lstm(1, 'steps', 1, 70, 100), { runs, outputs });
  await check('Recurrent', { direction: 'bidirectional' }, lstm(2, 3, 2, 200, 390), { outputs, dispatches: 4 });
  await check('Recurrent', { cell: 'gru' }, cell(3, 1, 2, 1, 16, 1024), { outputs: [1] });
});

test('a length that is out of range fails the run', async () => {
  for (const length of [-1, 4]) {
    const sources = cell(
      1,
      1,
      3,
      1,
      2,
      2,
      input([1], () => length, 'int32'),
    );
    await assert.rejects(check('Recurrent', { cell: 'rnn' }, sources), { code: 'invalid-input' });
  }
});

const attentionRuns = [
  { queries: 1, keys: 3, dispatches: 1 },
  { queries: 70, keys: 45, dispatches: 1 },
  { queries: 2, keys: 512, dispatches: 1 },
  { queries: 3, keys: 700, dispatches: 2 },
  { queries: 9, keys: 100 },
  { queries: 9, keys: 130 },
  { queries: 5, keys: 2 },
  { queries: 8, keys: 0 },
];

test('attention compiles once, for a prompt and for steps', async () => {
  const heads = (count, rows, features, type) => input([2, count, rows, features], noise, type);
  const options = { runs: attentionRuns };
  await check(
    'Attention',
    { causal: 'end', softcap: 0.7 },
    [heads(4, 'queries', 64), heads(2, 'keys', 64), heads(2, 'keys', 64), null, weights(4)],
    options,
  );
  await check(
    'Attention',
    { causal: 'start' },
    [heads(2, 'queries', 48), heads(1, 45, 48, 'float16'), heads(1, 45, 136, 'float16')],
    {
      runs: [{ queries: 3 }, { queries: 70 }],
    },
  );
  const swap = [0, 2, 1, 3];
  const swapped = { queryPermutation: swap, keyPermutation: swap, valuePermutation: swap, outputPermutation: swap };
  await check(
    'Attention',
    swapped,
    ['queries', 'keys', 'keys'].map((rows) => input([1, rows, 3, 15])),
    options,
  );
  await check('Attention', {}, [heads(1, 2, 1030), heads(1, 5, 1030), heads(1, 5, 1030)]);
});

test('a hidden key reaches no query, whatever it holds', async () => {
  const isHidden = (key, keys) => key < 0.6 * keys - 1;
  const poisoned = input([1, 1, 'keys', 4], (i, shape) =>
    isHidden(i >> 2, shape[2]) ? [NaN, Infinity][i % 2] : noise(),
  );
  const lowest = -3.4028234663852886e38;
  const hiding = (row) => [-Infinity, lowest, -1e4][row % 3];
  // The fourth query sees no key.
  const mask = input(['queries', 'keys'], (i, [, keys]) => {
    const row = Math.floor(i / keys);
    return row === 3 || isHidden(i % keys, keys) ? hiding(row) : noise();
  });
  await check('Attention', {}, [input([1, 2, 'queries', 4]), poisoned, poisoned, mask], { runs: attentionRuns });
});

test('a safe softmax that is NaN has weights of 0, which still pass on a NaN among the values', async () => {
  const spoiled = (at, value) => input([1, 1, 'keys', 4], (i) => (i === at ? value : noise()));
  const sources = [input([1, 1, 'queries', 4]), spoiled(5, NaN), spoiled(2, NaN)];
  await check('Attention', { safeSoftmax: true }, sources, { runs: attentionRuns });
});

test('the largest elements, with ties and NaN', async () => {
  const tied = () => (noise() > 0.995 ? NaN : Math.round(20 * noise()));
  const options = { outputs: [0, 1], tolerance: 0, dispatches: 1 };
  const runs = [{ n: 7 }, { n: 5001 }];
  await check('TopK', { k: 5 }, [input([3, 'n'], tied)], { ...options, runs });
  await check('TopK', { k: 3, axis: 1, largest: false }, [input([2, 'n', 8], () => 9 * noise(), 'int32')], {
    ...options,
    runs,
  });
  await check('TopK', { k: 16, largest: false }, [input([2, 16], tied)], options);
  await check('TopK', { k: 300, axis: 1 }, [input([2, 2000, 3], tied)], options);
});

test('running sums', async () => {
  const whole = () => Math.round(9 * noise());
  const options = { runs: [{ n: 1 }, { n: 37 }, { n: 20001 }], tolerance: 0, dispatches: 1 };
  await check('Cumulative', { axis: 1, exclusive: true }, [input([3, 'n'], whole, 'int32')], options);
  await check('Cumulative', { axis: 1, reverse: true }, [input([2, 'n', 4], whole)], options);
});

test('a squeeze-and-excitation block finds its gates in one dispatch, or two for a large image', async () => {
  const net = runtime.createNetwork();
  const image = net.addInputLayer(0, { shape: ['batch', 'h', 'w', 24] }, 'image');
  let x = net.addReduceLayer({ operation: 'mean', axes: [1, 2], keepDims: true }, image);
  x = net.addActivationLayer({ function: 'relu' }, net.addConvolutionLayer({}, [x, weights(6, 1, 1, 24), weights(6)]));
  x = net.addActivationLayer({ function: 'sigmoid' }, net.addConvolutionLayer({}, [x, weights(24, 1, 1, 6)]));
  net.addOutputLayer(0, x, 'gates');
  const gpu = await runtime.load(net, { backends: ['GpuAcc'] });
  const reference = await runtime.load(net, { backends: ['CpuRef'] });
  for (const [dispatches, shaders, ...shape] of [
    [1, 2, 1, 7, 5, 24],
    [2, 0, 3, 61, 67, 24],
    [1, 0, 2, 1, 1, 24],
  ]) {
    const inputs = { image: filled(shape, (i) => (i % 5) + noise()) };
    let gates;
    const counts = await spy.count(async () => ({ gates } = await gpu.run(inputs)));
    assert.deepEqual([counts.dispatches, counts.shaders], [dispatches, shaders]);
    assertAgrees(gates.data, (await reference.run(inputs)).gates.data, 2e-6, `${shape}`);
  }
});
