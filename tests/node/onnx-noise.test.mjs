// The random operators. No two engines make the same numbers, so they are held to their distributions.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { decode, readCases } from './onnx-support.mjs';
import { floats, runtime } from './support.mjs';

const models = Object.fromEntries(readCases('unusual.py').map(({ name, model }) => [name, decode(model)]));

const COUNT = 40_000;
const share = (values, matches) => values.filter(matches).length / values.length;
/** Eight standard deviations of a share, as some of the noise has no seed. */
const assertNear = (actual, expected) => assert.ok(Math.abs(actual - expected) < 0.02, `${actual} for ${expected}`);

test('noise has its distribution, and is new for each operator and each run', async () => {
  const model = await runtime.load(models.noise);
  const [first, second] = [0, 1].map(() => model.runSync({ x: new Float32Array(COUNT) }));

  for (const [name, bound, below] of [
    ['normal', -1, 0.0228],
    ['normal', 3, 0.5],
    ['normal', 5, 0.8413],
    ['even', 0, 0.25],
    ['even', 2.6, 0.9],
    ['wide', 0.3, 0.3],
  ]) {
    assertNear(
      share(first[name].data, (value) => value < bound),
      below,
    );
  }
  assert.deepEqual([first.even.shape, first.wide.type], [[200, 200], 'float64']);
  assert.equal(
    share(first.even.data, (value) => value >= -1 && value <= 3),
    1,
  );
  // Independent numbers are on the same side of their mean half of the time.
  for (const [name, mean, other] of [
    ['normal', 3, first.twin],
    ['normal', 3, second.normal],
    ['even', 1, second.even],
  ]) {
    assertNear(
      share(first[name].data, (value, i) => value < mean === other.data[i] < mean),
      0.5,
    );
  }
});

/** The stream that docs/operators.md describes. */
function streamOf(seed, count) {
  const wrap = (bits) => BigInt.asUintN(64, bits);
  const mix = (bits) => {
    bits = wrap((bits ^ (bits >> 30n)) * 0xbf58476d1ce4e5b9n);
    bits = wrap((bits ^ (bits >> 27n)) * 0x94d049bb133111ebn);
    return bits ^ (bits >> 31n);
  };
  const start = mix(new BigUint64Array(Float64Array.of(seed).buffer)[0]);
  const bitsAt = (i) => mix(wrap(start + BigInt(i + 1) * 0x9e3779b97f4a7c15n));
  return Float32Array.from({ length: count }, (_, i) => Number((bitsAt(i) >> 40n) | 1n) / 2 ** 24);
}

test("a seed's stream starts at each load, and goes on through runs and rounds", async () => {
  const saved = (await runtime.parse(models.seededNoise)).serialize();
  const [one, two] = [streamOf(1, 8), streamOf(2, 8)];
  for (const [source, options] of [[models.seededNoise], [saved, { backends: ['CpuRef'] }]]) {
    const model = await runtime.load(source, options);
    const first = model.runSync({ x: [0, 0, 0], rounds: 3 });
    const second = model.runSync({ x: [0, 0, 0, 0, 0], rounds: 1 });
    const both = (name) => Float32Array.of(...first[name].data, ...second[name].data);
    assert.deepEqual([both('even'), both('looped'), both('other')], [one, one, two]);
    assert.deepEqual(both('normal'), both('twin'));
  }
});

test('normal noise with a seed has its distribution', async () => {
  const { normal } = (await runtime.load(models.seededNoise)).runSync({ x: new Float32Array(COUNT), rounds: 0 });
  for (const [bound, below] of [
    [-2, 0.0228],
    [0, 0.5],
    [1, 0.8413],
  ]) {
    assertNear(
      share(normal.data, (value) => value < bound),
      below,
    );
  }
});

test('Bernoulli gives 1 with the chance that it is given', async () => {
  const [model, again] = [await runtime.load(models.coins), await runtime.load(models.coins)];
  for (const chance of [0, 0.2, 1]) {
    const x = new Float32Array(COUNT).fill(chance);
    const { seeded, loose } = model.runSync({ x });
    assert.deepEqual([seeded.type, loose.type], ['int32', 'float32']);
    assert.deepEqual(seeded, again.runSync({ x }).seeded);
    for (const { data } of [seeded, loose]) {
      assert.ok(data.every((value) => value === 0 || value === 1));
      (chance === 0.2 ? assertNear : assert.equal)(share(data, Boolean), chance);
    }
  }
});

test('Multinomial picks each class by its chance, and never one that has none', async () => {
  const four = [
    [0, 0.7, 0.3, 0],
    [0.1, 0, 0.4, 0.5],
  ];
  const five = four.map((row) => [0, ...row]);
  for (const [name, type, rows] of [
    ['fixedDice', 'int64', four],
    ['openDice', 'int32', five],
    ['openDice', 'int32', [[1], [1]]],
  ]) {
    const x = floats([2, rows[0].length], ...rows.flat().map((chance) => Math.log(chance) + 200));
    const { y } = (await runtime.load(models[name])).runSync({ x });
    assert.deepEqual([y.type, y.shape], [type, [2, COUNT]]);
    rows.forEach((chances, row) => {
      const picks = Array.from(y.data.subarray(row * COUNT, (row + 1) * COUNT), Number);
      assert.ok(picks.every((pick) => chances[pick] > 0));
      chances.forEach((chance, index) =>
        assertNear(
          share(picks, (pick) => pick === index),
          chance,
        ),
      );
    });
  }
});
