// Caches stay inside a session, and are held to behave as values all the same.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { InferenceSession, Tensor } from 'weftnn/ort';
import { watchWasm } from '../memory/gauges.mjs';
import { CACHES, FORMS, decoder, dice, emptyState, nextState, tokensAfter } from '../node/decoders.mjs';
import { runtime } from '../node/support.mjs';
import { toOrt } from './tensors.mjs';

function assertHolds(tensor, { data, shape }) {
  assert.deepEqual([tensor.dims, tensor.size, tensor.location], [shape, data.length, 'cpu']);
  assert.deepEqual(tensor.data, data);
}

for (const [seed, form] of Object.keys(FORMS).entries()) {
  test(`with ${form}, results keep their contents through forks, edits, failures and release`, async () => {
    const file = decoder(form);
    const [session, byHand] = await Promise.all([InferenceSession.create(file), runtime.load(file)]);
    const roll = dice(seed);
    const points = [1, 2].map((batch) => ({ tensors: toOrt(emptyState(batch)), values: emptyState(batch) }));
    const step = async ({ tensors, values }) => {
      const tokens = tokensAfter(values, roll);
      const expected = byHand.runSync({ ...tokens, ...values });
      if (roll(15) === 0) await assert.rejects(session.run({ ...toOrt({ ...tokens, trouble: [0, -5] }), ...tensors }));
      const results = await session.run({ ...toOrt(tokens), ...tensors });
      assertHolds(results.y, expected.y);
      points.push({ tensors: nextState(results), values: nextState(expected) });
    };
    for (let i = 0; i < 200; i++) {
      const point = points[roll(5) ? points.length - 1 : roll(points.length)];
      const [name] = CACHES[roll(2)];
      const [tensor, value] = [point.tensors[name], point.values[name]];
      const choice = roll(20);
      if (choice === 0) assertHolds(tensor, value);
      if (choice === 1) assert.deepEqual(structuredClone(tensor).cpuData, value.data);
      if (choice === 2) assertHolds(new Proxy(tensor, {}), value);
      if (choice === 3 && value.data.length > 0) tensor.data[0] = value.data[0] = 0.5;
      await Promise.all(choice === 4 ? [step(point), step(point)] : [step(point)]);
    }
    const last = step(points.at(-1));
    await Promise.all([last, new Promise(setImmediate).then(() => last.then(session.release))]);
    for (const { tensors, values } of points) for (const name in values) assertHolds(tensors[name], values[name]);
  });
}

test('a run that is released at once still gives its caches', async () => {
  const session = await InferenceSession.create(decoder('Concat'));
  const tokens = tokensAfter(emptyState(1), dice(1), 1);
  const [results] = await Promise.all([session.run(toOrt({ ...tokens, ...emptyState(1) })), session.release()]);
  assert.deepEqual(results[CACHES[0][1]].data, tokens.x.data.slice(0, 16));
});

test('a cache that is fetched twice, or disposed, leaves the others whole', async () => {
  const session = await InferenceSession.create(decoder('Concat'));
  const tokens = tokensAfter(emptyState(1), dice(1), 1);
  const first = await session.run(toOrt({ ...tokens, ...emptyState(1) }));
  const [[past, present]] = CACHES;
  const feeds = { ...toOrt(tokens), ...nextState(first) };
  const second = await session.run(feeds, [present, present]);
  second[present].dispose();
  assert.throws(() => second[present].data, /disposed/);
  assert.deepEqual(feeds[past].data, tokens.x.data.slice(0, 16));
});

test('wasm memory is flat over 100 conversations, even if no result is ever collected', async (t) => {
  const gauges = watchWasm();
  t.after(gauges.stop);
  const session = await InferenceSession.create(decoder('Concat'), { intraOpNumThreads: 1 });
  const roll = dice(1);
  const everything = [];
  const converse = async (count) => {
    for (let i = 0; i < count; i++) {
      let state = toOrt(emptyState(1));
      for (const [name] of CACHES) state[name] = new Tensor('float32', new Float32Array(16 * 2000), [1, 2, 2000, 8]);
      for (let step = 0; step < 5; step++) {
        const tokens = tokensAfter({ [CACHES[0][0]]: { shape: state[CACHES[0][0]].dims } }, roll, 1);
        everything.push((state = nextState(await session.run({ ...toOrt(tokens), ...state }))));
      }
    }
    return (await gauges.read()).wasmBytes;
  };
  assert.equal(await converse(10), await converse(90));
  assert.equal(everything[1][CACHES[0][0]].data.length, 16 * 2002);
});
