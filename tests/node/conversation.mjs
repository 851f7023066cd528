// A random use of a decoder's state and handles.
import assert from 'node:assert/strict';
import { STATE, emptyState, nextState, tokensAfter } from './decoders.mjs';

export const PRESENTS = Object.values(STATE);
export const mapValues = (object, change) => Object.fromEntries(Object.entries(object).map(([k, v]) => [k, change(v)]));

/** Each starts a run that fails after it has written to the caches. */
const FAILURES = [
  (model, inputs, options) =>
    assert.rejects(model.run({ ...inputs, trouble: [0, -5] }, options), { code: 'invalid-input' }),
  (model, inputs, options) =>
    assert.rejects(model.run(inputs, { ...options, outputs: { y: new Float32Array(3) } }), { code: 'invalid-input' }),
  async (model, inputs, options) => {
    const controller = new AbortController();
    const run = model.run({ ...inputs, trouble: [2 ** 40, 1] }, { ...options, signal: controller.signal });
    setTimeout(() => controller.abort(), 2);
    await assert.rejects(run, { code: 'aborted' });
  },
];

/** Takes random steps, and keeps the state by hand beside the model's. */
export async function converse(model, byHand, roll, steps, assertSame = assert.deepEqual) {
  let state = emptyState(1);
  const saved = [];
  for (let step = 0; step < steps; step++) {
    const choice = roll(100);
    let given = {};
    if (choice < 3) {
      model.resetState();
      state = emptyState(1 + roll(2));
    } else if (choice < 15 && saved.length > 0) {
      const { handles, values } = saved[roll(saved.length)];
      // A fork from an earlier point, or a seed.
      given = choice < 11 ? handles : values;
      state = values;
    } else if (choice > 95) {
      given = state = mapValues(state, (tensor) => ({ ...tensor, data: tensor.data.map((x) => x / 2) }));
    } else if (choice < 19 && saved.length > 0) {
      const [{ handles, values }] = saved.splice(roll(saved.length), 1);
      for (const [name, handle] of Object.entries(handles)) {
        assertSame(await handle.read(), values[name]);
        handle.dispose();
      }
    }
    const tokens = tokensAfter(state, roll);
    const keep = roll(5) ? undefined : PRESENTS;
    if (roll(12) === 0) {
      const others = { ...tokensAfter(state, roll), ...given };
      await FAILURES[roll(FAILURES.length)](model, others, { keep });
    }
    if (roll(30) === 0) await model.profile({ ...tokensAfter(state, roll), ...given }, { runs: 2 });
    const results = await model.run({ ...tokens, ...given }, { keep });
    const expected = byHand.runSync({ ...tokens, ...state });
    assertSame(results.y, expected.y, `step ${step}`);
    assert.equal(Object.keys(results).length, keep ? 4 : 1);
    state = nextState(expected);
    if (keep) saved.push({ handles: nextState(results), values: state });
  }
  for (const { handles, values } of saved) {
    for (const [name, handle] of Object.entries(handles)) assertSame(await handle.read(), values[name]);
  }
}
