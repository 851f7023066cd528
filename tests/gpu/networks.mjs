// Small networks of the kinds that people run on a GPU.
import { dice } from '../node/decoders.mjs';
import { runtime } from '../node/support.mjs';

export const VOCABULARY = 100;
const WIDTH = 32;
const HEADS = 2;

const roll = dice(1);

export function noise(shape, spread = 1) {
  const data = new Float32Array(shape.reduce((a, b) => a * b));
  for (let i = 0; i < data.length; i++) data[i] = (roll(2001) / 1000 - 1) * spread;
  return { data, shape };
}

export const tokens = (count) => ({ data: Array.from({ length: count }, () => roll(VOCABULARY)), shape: [1, count] });

/** From 'image' to 'scores' and 'mask'. */
export function imageNetwork(height, width) {
  const net = runtime.createNetwork();
  const convolve = (x, filter, more) =>
    net.addActivationLayer(
      { function: 'hardSwish' },
      net.addConvolutionLayer({ padding: 'same', ...more }, [x, noise(filter, 0.3), noise([filter[0]])]),
    );
  const stem = convolve(net.addInputLayer(0, { shape: [1, height, width, 3] }, 'image'), [16, 3, 3, 3], {
    strides: [2, 2],
  });
  const block = convolve(convolve(stem, [16, 3, 3, 1], { groups: 16 }), [16, 1, 1, 16]);
  const pooled = net.addPoolingLayer(
    { window: [2, 2], strides: [2, 2] },
    net.addElementwiseBinaryLayer({}, [stem, block]),
  );
  const mean = net.addReduceLayer({ operation: 'mean', axes: [1, 2] }, pooled);
  net.addOutputLayer(0, net.addSoftmaxLayer({}, net.addFullyConnectedLayer({}, [mean, noise([10, 16])])), 'scores');
  net.addOutputLayer(1, net.addResizeLayer({ scales: [2, 2], axes: [1, 2], method: 'linear' }, pooled), 'mask');
  return net;
}

/** From 'ids' to 'logits', with caches that `state: 'auto'` finds if it `hasCache`. */
export function transformer({ hasCache }) {
  const net = runtime.createNetwork();
  let [inputs, outputs] = [0, 0];
  const project = (x, size = WIDTH) => net.addMatMulLayer({}, [x, noise([WIDTH, size], 0.3)]);
  const swapHeads = (x) => net.addTransposeLayer({ permutation: [0, 2, 1, 3] }, x);
  const heads = (x) => swapHeads(net.addReshapeLayer({ shape: [1, -1, HEADS, WIDTH / HEADS] }, project(x)));
  const cached = (recent, name) => {
    if (!hasCache) return recent;
    const past = net.addInputLayer(inputs++, { shape: [1, HEADS, 'past', WIDTH / HEADS] }, `past_key_values.${name}`);
    const present = net.addConcatLayer({ axis: 2 }, [past, recent]);
    net.addOutputLayer(outputs++, present, `present.${name}`);
    return present;
  };

  const ids = net.addInputLayer(inputs++, { shape: [1, 'count'], type: 'int64' }, 'ids');
  let x = net.addGatherLayer({}, [noise([VOCABULARY, WIDTH]), ids], 'embedding');
  for (const block of [0, 1]) {
    const normal = net.addLayerNormalizationLayer({ axis: -1 }, [x, noise([WIDTH]), noise([WIDTH])]);
    const caches = ['key', 'value'].map((kind) => cached(heads(normal), `${block}.${kind}`));
    const mixed = net.addAttentionLayer({ causal: 'end' }, [heads(normal), ...caches]);
    const merged = project(net.addReshapeLayer({ shape: [1, -1, WIDTH] }, swapHeads(mixed)));
    x = net.addElementwiseBinaryLayer({}, [x, net.addActivationLayer({ function: 'gelu' }, merged)]);
  }
  net.addOutputLayer(outputs, project(x, VOCABULARY), 'logits');
  return net;
}
