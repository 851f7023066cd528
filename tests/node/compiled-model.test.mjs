// How a compiled model behaves, which is as one from `load` does.
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { compiled, loadCompiled } from './compile/support.mjs';
import { failure, floats, networkOf, relu, runtime } from './support.mjs';

/** `y` and `next` are both `x` plus `sum`. */
function adder(names = ['x', 'sum', 'y', 'next']) {
  const net = runtime.createNetwork();
  const terms = names.slice(0, 2).map((name, i) => net.addInputLayer(i, { shape: [1, 2] }, name));
  const sum = net.addElementwiseBinaryLayer({ operation: 'add' }, terms, names[0]);
  for (const [i, name] of names.slice(2).entries()) net.addOutputLayer(i, sum, name);
  return net;
}

const state = { sum: 'next' };
const adding = await compiled(adder(), { state });

test('wrong calls fail with the codes and words of load', async () => {
  const [own, loaded] = [await adding.load(), await runtime.load(adder(), { state })];
  const x = [1, 2];
  const calls = [
    [],
    [[1, 2]],
    [{}],
    [{ x, z: x }],
    [{ x: [1] }],
    [{ x: new Int32Array(2) }],
    [{ x: { data: x, shape: [2, 1] } }],
    [{ x: { data: x, dims: [1, 2] } }],
    [{ x }, { outputs: { z: new Float32Array(2) } }],
    [{ x }, { outputs: { y: new Float32Array(3) } }],
    [{ x }, { outputs: { y: [0, 0] } }],
    [{ x }, null],
  ];
  for (const call of calls) {
    const { code, message } = await loaded.run(...call).catch((error) => error);
    assert.ok(code);
    await assert.rejects(own.run(...call), { name: 'WeftError', code, message });
    assert.throws(() => own.runSync(...call), { code, message });
  }
  assert.throws(() => own.runSync({ x }, { keep: ['y'] }), adding.WeftError);
  assert.deepEqual(own.runSync({ x }), { y: floats([1, 2], 1, 2) });
  own.dispose();
  own.dispose();
  await assert.rejects(own.run({ x }), failure('invalid-state', 'disposed'));
  assert.throws(() => own.resetState(), failure('invalid-state', 'disposed'));
});

test("state advances, can be read, given and reset, and is each model's own", async () => {
  const [model, other] = [await adding.load(), await adding.load()];
  const step = (inputs, options) => [...model.runSync({ x: [1, 2], ...inputs }, options).y.data];
  assert.deepEqual(model.state, state);
  assert.deepEqual(
    [step(), step()],
    [
      [1, 2],
      [2, 4],
    ],
  );
  assert.deepEqual(
    [step({ sum: [10, 10] }), step()],
    [
      [11, 12],
      [12, 14],
    ],
  );
  const next = new Float32Array(2);
  step({}, { outputs: { next } });
  assert.deepEqual([...next], [13, 16]);
  assert.deepEqual(other.runSync({ x: [1, 2] }).y, floats([1, 2], 1, 2));
  model.resetState();
  assert.deepEqual(step(), [1, 2]);
});

test('results stay as they are, but for those in the arrays of the caller', async () => {
  const model = await adding.load();
  const first = model.runSync({ x: [1, 2] });
  const outputs = { y: new Float32Array(2) };
  const second = model.runSync({ x: [1, 2] }, { outputs });
  assert.equal(second.y.data, outputs.y);
  assert.equal(model.runSync({ x: [1, 2] }, { outputs }), second);
  assert.deepEqual([first.y, second.y], [floats([1, 2], 1, 2), floats([1, 2], 3, 6)]);
});

test('a long run lets the event loop turn, can be aborted, and others queue behind it', async (t) => {
  const side = 512;
  const net = networkOf({ shape: [side, side] }, (net, x) => net.addMatMulLayer({}, [x, x]));
  const model = await loadCompiled(net);
  // On this clock, every part of a run is long.
  let now = 0;
  t.mock.method(Date, 'now', () => (now += 100));
  const x = new Float32Array(side * side).fill(1);
  const aborter = new AbortController();
  const aborted = model.run({ x }, { signal: aborter.signal });
  const queued = model.run({ x });
  x.fill(2);
  assert.throws(() => model.runSync({ x }), failure('invalid-state', 'other runs'));
  aborter.abort();
  await assert.rejects(aborted, { name: 'AbortError', code: 'aborted' });
  assert.ok((await queued).y.data.every((value) => value === side));
  const unfinished = model.run({ x });
  model.dispose();
  await assert.rejects(unfinished, failure('invalid-state', 'disposed'));
});

test("a file that is missing, stale or a server's error page is named", async () => {
  const scaled = (factor) =>
    networkOf({ shape: [32] }, (net, x) =>
      net.addElementwiseBinaryLayer({ operation: 'mul' }, [
        x,
        Float32Array.from({ length: 32 }, (_, i) => factor / (i + 1)),
      ]),
    );
  const [model, older] = [await compiled(scaled(1)), await compiled(scaled(3))];
  const parts = await model.fetchParts();
  for (const stale of ['wasm', 'weights']) {
    const mixed = { ...parts, [stale]: (await older.fetchParts())[stale] };
    assert.throws(() => model.loadSync(mixed), failure('invalid-argument', 'not compiled together'));
  }
  assert.throws(() => model.loadSync({ wasm: parts.wasm }), failure('invalid-argument', "'weights' must be bytes"));
  await assert.rejects(model.load({ signal: AbortSignal.abort() }), { code: 'aborted' });
  await assert.rejects(model.load({ threads: 2 }), failure('invalid-argument', "no option 'threads'"));

  const weights = path.join(model.output, 'weights.bin');
  for (const content of [older.files['weights.bin'], '<!doctype html>']) {
    writeFileSync(weights, content);
    await assert.rejects(model.load(), failure('read-failed', 'weights.bin', 'another file'));
  }
  rmSync(weights);
  await assert.rejects(model.load(), failure('read-failed', 'weights.bin', 'ENOENT'));
});

const ODD_NAMES = ['__proto__', '*/ "\'`${a}\\\n\u2028', 'new URL("./a.wasm", import.meta.url)</script>', 'größe 音'];
const odd = await compiled(adder(ODD_NAMES));

test('names from the model stay text', async () => {
  const results = (await odd.load()).runSync(Object.fromEntries(ODD_NAMES.slice(0, 2).map((name) => [name, [1, 2]])));
  assert.deepEqual(Object.keys(results), ODD_NAMES.slice(2));
  assert.deepEqual(results[ODD_NAMES[3]], floats([1, 2], 2, 4));
  for (const file of ['index.js', 'index.d.ts']) assert.doesNotMatch(odd.files[file], /a\.wasm|<\/script|\$\{a\}\\/);
});

test('the types name each input and output, with its array, and import nothing', async () => {
  const bytes = await compiled(
    networkOf({ shape: [2], type: 'uint8' }, (net, x) => net.addCastLayer({ type: 'int64' }, x)),
  );
  const from = ({ output }, file = 'index.js') => JSON.stringify(path.join(output, file));
  const usage = path.join(adding.output, 'usage.ts');
  writeFileSync(
    usage,
    `import { load, type Model } from ${from(adding)};
    import * as inWorkerd from ${from(adding, 'workerd.js')};
    import * as bytes from ${from(bytes)};
    import * as odd from ${from(odd)};
    const model: Model = await inWorkerd.load();
    const sums: Float32Array = (await model.run({ x: [1, 2] }, { outputs: { next: new Float32Array(2) } })).y.data;
    const wide: BigInt64Array = (await bytes.load()).runSync({ x: new Uint8ClampedArray(2) }).y.data;
    const named: (keyof odd.Inputs | keyof odd.Results)[] = ${JSON.stringify(ODD_NAMES)};
    // @ts-expect-error
    (await load()).runSync({ sum: sums });
    // @ts-expect-error
    model.runSync({ x: wide });
    // @ts-expect-error
    model.runSync({ x: sums }).z;`,
  );
  const tsc = fileURLToPath(import.meta.resolve('typescript/bin/tsc'));
  const flags = '--strict --noEmit --target es2022 --module nodenext'.split(' ');
  const { stdout, status } = spawnSync(process.execPath, [tsc, ...flags, usage], {
    cwd: adding.output,
    encoding: 'utf8',
  });
  assert.deepEqual({ stdout, status }, { stdout: '', status: 0 });
  assert.doesNotMatch(readFileSync(path.join(adding.output, 'index.d.ts'), 'utf8'), /import/);
});

test('tensors with no elements, and outputs that are inputs or constants, pass through', async () => {
  assert.deepEqual((await loadCompiled(networkOf({ shape: [0, 3] }, relu))).runSync({ x: [] }), { y: floats([0, 3]) });
  assert.deepEqual((await loadCompiled(networkOf({ shape: [1] }))).runSync({ x: 5 }), { y: floats([1], 5) });
  const constant = await loadCompiled(networkOf({ shape: [2] }, relu), { constants: { x: [-1, 2] } });
  assert.deepEqual(constant.runSync({}), { y: floats([2], 0, 2) });
});
