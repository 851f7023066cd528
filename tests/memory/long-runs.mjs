// Work that an app repeats for hours. Each kind returns a function that does one round of it.
import { createRuntime, load } from 'weftnn';
import { networkOf, relu } from '../node/support.mjs';
import { watchWasm } from './gauges.mjs';

const CHANNELS = 8;
const values = Float32Array.from({ length: 1 << 18 }, (_, i) => Math.sin(i) / 4);
const tensor = (...shape) => ({
  shape,
  data: values.subarray(
    0,
    shape.reduce((a, b) => a * b),
  ),
});

/** Layers on an image, then on its columns as a sequence that comes before the batch, then a size that values decide. */
const file = networkOf({ shape: ['batch', 'height', 'width', CHANNELS] }, (net, x) => {
  const same = { padding: 'same' };
  x = relu(net, net.addConvolutionLayer(same, [x, tensor(16, 3, 3, CHANNELS)]));
  x = net.addConvolutionLayer({ ...same, groups: 16, strides: [2, 2] }, [x, tensor(16, 5, 5, 1)]);
  x = net.addPoolingLayer({ ...same, function: 'average', window: [3, 3] }, x);
  x = net.addResizeLayer({ scales: [1, 1, 2, 1], method: 'linear' }, x);
  x = net.addTransposeLayer({ permutation: [1, 0, 2] }, net.addReduceLayer({ operation: 'mean', axes: [1] }, x));
  x = net.addRecurrentLayer({ direction: 'bidirectional' }, [x, tensor(2, 32, 16), tensor(2, 32, 8)]);
  const heads = net.addTransposeLayer({ permutation: [2, 1, 0, 3] }, x);
  x = net.addLayerNormalizationLayer({}, net.addAttentionLayer({}, [heads, heads, heads]));
  const places = net.addNonZeroLayer({}, net.addComparisonLayer({ operation: 'greater' }, [x, 1]));
  return net.addSoftmaxLayer({}, net.addGatherNdLayer({}, [x, places]));
}).serialize();

const usual = { x: tensor(1, 12, 12, CHANNELS) };

async function useOnce(loading) {
  const model = await loading;
  await model.run(usual);
  model.dispose();
}

export const KINDS = {
  async runs(options) {
    const model = await load(file, options);
    return () => model.run(usual);
  },

  async 'random shapes'(options) {
    const model = await load(file, options);
    let state = 1;
    const upTo = (most) => 1 + ((state = (state * 48271) % 2147483647) % most);
    return () => model.run({ x: tensor(upTo(8), upTo(16), upTo(128), CHANNELS) });
  },

  async 'loads into one runtime'(options) {
    const runtime = await createRuntime(options);
    return () => useOnce(runtime.load(file));
  },

  loads: (options) => () => useOnce(load(file, options)),
};

/** What is held after each of these numbers of rounds. */
export async function measureLongRun(kind, options, checkpoints) {
  const gauges = watchWasm();
  try {
    const round = await KINDS[kind](options);
    const readings = [];
    let done = 0;
    for (const checkpoint of checkpoints) {
      for (; done < checkpoint; done++) await round();
      readings.push(await gauges.read());
    }
    // This keeps the model alive through the last reading.
    await round();
    return readings;
  } finally {
    gauges.stop();
  }
}
