// Loading and binding let the event loop turn. Here the clock leaps at every look, so each chance to pause is taken.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRuntime } from 'weftnn';
import { countingLoop, failure, networkOf } from './support.mjs';

const LAYERS = 40;
const SIZE = 64;

/** Each product moves every column on by one. Its weights are transposed first, so that there is something to fold. */
const shifter = networkOf({ shape: [-1, SIZE] }, (net, x) => {
  const data = Float32Array.from({ length: SIZE * SIZE }, (_, i) => ((i % SIZE) + 1) % SIZE === Math.floor(i / SIZE));
  for (let i = 0; i < LAYERS; i++) {
    const weights = { shape: [SIZE, SIZE], data: data.map((weight) => weight * (i % 2 ? i : 1 / (i + 1))) };
    x = net.addMatMulLayer({}, [x, net.addTransposeLayer({ permutation: [1, 0] }, weights)]);
  }
  return x;
}).serialize();

async function assertShifts(model, rows, signal) {
  const data = Float32Array.from({ length: rows * SIZE }, (_, i) => i % SIZE);
  const { y } = await model.run({ x: { data, shape: [rows, SIZE] } }, { signal });
  assert.deepEqual(
    y.data.map(Math.round),
    data.map((value) => (value + SIZE - LAYERS) % SIZE),
  );
}

function speedUpClock(t) {
  let now = 0;
  t.mock.method(Date, 'now', () => (now += 1000));
}

/** Aborts the work in one turn of the event loop. Resolves to whether it had ended by then. */
async function endsWithin(turns, work) {
  const controller = new AbortController();
  const wait = (left) => (left > 0 ? setImmediate(wait, left - 1) : controller.abort());
  wait(turns);
  return work(controller.signal).then(
    () => true,
    (error) => !failure('aborted')(error),
  );
}

test('a load pauses between its steps, and can be aborted at any of them', async (t) => {
  const runtime = await createRuntime({ threads: 1 });
  speedUpClock(t);
  for (const [file, leastTurns] of [
    [shifter, 3 * LAYERS],
    [countingLoop().serialize(), 40],
  ]) {
    let turns = 1;
    while (!(await endsWithin(turns, (signal) => runtime.load(file, { signal })))) turns += 7;
    assert.ok(turns > leastTurns, `it took only ${turns} turns`);
  }
  await assertShifts(await runtime.load(shifter), 2);
});

test('a runtime that is disposed during a load ends it', async (t) => {
  const runtime = await createRuntime({ threads: 1 });
  speedUpClock(t);
  const loading = runtime.load(shifter);
  for (let turn = 0; turn < 20; turn++) await new Promise(setImmediate);
  runtime.dispose();
  await assert.rejects(loading, failure('invalid-state', 'disposed'));
});

test('binding a new shape pauses, and the run after an aborted one is right for any shape', async (t) => {
  const model = await (await createRuntime({ threads: 1 })).load(shifter);
  speedUpClock(t);
  let turns = 1;
  for (let hasEnded = false; !hasEnded; turns++) {
    const x = { data: new Float32Array(2 * turns * SIZE), shape: [2 * turns, SIZE] };
    hasEnded = await endsWithin(turns, (signal) => model.run({ x }, { signal }));
    await assertShifts(model, turns % 2 ? 2 * turns : 1);
    // Only the binding was long.
    assert.ok(await endsWithin(1, (signal) => assertShifts(model, turns % 2 ? 2 * turns : 1, signal)));
  }
  assert.ok(turns > 4, `it took only ${turns} turns`);
});
