// Tiny decoders with a cache, in each form that exporters write.
import { runtime } from './support.mjs';

export const CACHES = ['key', 'value'].map((kind) => [`past_key_values.0.${kind}`, `present.0.${kind}`]);
export const STATE = Object.fromEntries([...CACHES, ['past_sum', 'present_sum']]);
const CACHE = { shape: ['batch', 2, 'past', 8] };
const TOKENS = { shape: ['batch', 4, 'count', 8] };
const START = { shape: [1], type: 'int64' };

/** Each adds the layers that lengthen the caches and attend to them, and gives those three results. */
export const FORMS = {
  Concat: (net, x, pasts) => attend(net, x, (recent, i) => net.addConcatLayer({ axis: 2 }, [pasts[i], recent])),
  UpdateCache(net, x, pasts, start) {
    const count = net.addSliceLayer({ starts: [2], ends: [3] }, net.addShapeLayer({}, x));
    const length = net.addElementwiseBinaryLayer({}, [start, count]);
    return attend(net, x, (recent, i) => net.addUpdateCacheLayer({}, [pasts[i], recent, start, length]));
  },
  'a merged If'(net, x, pasts, start) {
    const branch = (body) => {
      const inner = runtime.createNetwork();
      const [own, ...caches] = [TOKENS, CACHE, CACHE].map((info, i) => inner.addInputLayer(i, info));
      body(inner, own, caches).forEach((result, i) => inner.addOutputLayer(i, result));
      return inner;
    };
    const branches = {
      thenBranch: branch(FORMS.Concat),
      elseBranch: branch((inner, own) => attend(inner, own, (recent) => recent)),
    };
    const hasPast = net.addCastLayer({ type: 'bool' }, start);
    return net.addIfLayer(branches, [hasPast, x, ...pasts]).outputSlots;
  },
  'a cache that other layers read'(net, x, pasts) {
    const [mixed, keys, values] = FORMS.Concat(net, x, pasts);
    const total = (cache) => net.addReduceLayer({}, cache);
    const sum = net.addElementwiseBinaryLayer({}, [total(pasts[0]), total(values)]);
    return [net.addElementwiseBinaryLayer({}, [mixed, sum]), keys, values];
  },
};

function attend(net, x, lengthen) {
  const heads = (i) => net.addSliceLayer({ starts: [2 * i], ends: [2 * i + 2], axes: [1] }, x);
  const caches = [0, 1].map((i) => lengthen(heads(i), i));
  return [net.addAttentionLayer({ causal: 'end' }, [x, ...caches]), ...caches];
}

/**
 * Takes the tokens 'x', the cache's length 'start' and the inputs of STATE, and gives 'y' and the outputs of STATE. After
 * the caches are written, 'trouble' makes the run fail: its first number is a count of rounds to spend, and its second a
 * count of floats to allocate.
 */
export function decoder(form) {
  const net = runtime.createNetwork();
  let id = 0;
  const input = (info, name) => net.addInputLayer(id++, info, name);
  const [x, start, trouble] = [input(TOKENS, 'x'), input(START, 'start'), input({ ...START, shape: [2] }, 'trouble')];
  const pasts = CACHES.map(([past]) => input(CACHE, past));
  const [mixed, ...presents] = FORMS[form](net, x, pasts, start);
  const total = net.addReshapeLayer({ shape: [1] }, net.addReduceLayer({}, mixed));
  const sum = net.addElementwiseBinaryLayer({}, [input({ shape: [1] }, 'past_sum'), total]);

  const body = runtime.createNetwork();
  body.addInputLayer(0, { shape: [], type: 'int64' });
  body.addOutputLayer(0, body.addInputLayer(1, { shape: [], type: 'bool' }));
  body.addOutputLayer(1, body.addInputLayer(2, { shape: [1] }));
  const part = (i) => net.addSliceLayer({ starts: [i], ends: [i + 1] }, trouble);
  const late = net.addLoopLayer({ body, carried: 1 }, [part(0), null, sum]);
  const spread = net.addReduceLayer({ operation: 'max' }, net.addBroadcastLayer({}, [late, part(1)]));

  net.addOutputLayer(0, net.addElementwiseBinaryLayer({}, [mixed, spread]), 'y');
  [...presents, sum].forEach((result, i) => net.addOutputLayer(i + 1, result, Object.values(STATE)[i]));
  return net.serialize();
}

export const emptyState = (batch) => ({
  ...Object.fromEntries(CACHES.map(([past]) => [past, { data: new Float32Array(), shape: [batch, 2, 0, 8] }])),
  past_sum: { data: new Float32Array(1), shape: [1] },
});

export const nextState = (results) =>
  Object.fromEntries(Object.entries(STATE).map(([past, present]) => [past, results[present]]));

/** Whole numbers below a bound, from a seed. */
export function dice(seed) {
  return (bound) => Math.floor(((seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0) / 2 ** 32) * bound);
}

/** The inputs other than the state, to go on from it. */
export function tokensAfter(state, roll, count = roll(5) ? 1 : 1 + roll(20)) {
  const [batch, , start] = state[CACHES[0][0]].shape;
  const data = Float32Array.from({ length: batch * 32 * count }, () => roll(200) / 100 - 1);
  return { x: { data, shape: [batch, 4, count, 8] }, start: [start], trouble: [0, 1] };
}
