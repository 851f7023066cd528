import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { WeftError, load } from 'weftnn';
import { collectGarbage, countingLoop, failure, floats, networkOf, relu, temporaryFolder } from './support.mjs';
import { allEnded, convolutions, image, script, watchWorkers } from './threads-support.mjs';

const file = networkOf({ shape: [3] }, relu).serialize();
const x = [-1, 2, -3];
const y = floats([3], 0, 2, 0);

async function loadInWorker(t, source, options) {
  const model = await load(source, { ...options, worker: true });
  t.after(() => model.dispose());
  return model;
}

test('a model in a worker tells and computes what one here does, with threads too', async (t) => {
  const [here, there] = [await load(convolutions()), await loadInWorker(t, convolutions())];
  assert.deepEqual({ ...there }, { ...here });
  for (const name of ['backends', 'backendsReason', 'isChoosing', 'gpu']) assert.deepEqual(there[name], here[name]);
  assert.deepEqual([there.toJSON(), there.toDot()], [here.toJSON(), here.toDot()]);
  assert.deepEqual(await there.run(image(30)), here.runSync(image(30)));
  const namesIn = async (model) => (await model.profile(image(9), { runs: 2 })).layers.map(({ name }) => name);
  assert.deepEqual(await namesIn(there), await namesIn(here));
  assert.throws(() => there.runSync(image(9)), failure('invalid-state', 'use run'));
  here.dispose();
});

test('every kind of source is sent, and left as it was', async (t) => {
  const location = path.join(temporaryFolder(t), 'model.weft');
  writeFileSync(location, file);
  const pooled = Buffer.from([...file]);
  for (const source of [pooled, new Blob([file]), new Response(file), pathToFileURL(location), location]) {
    const progress = [];
    const model = await loadInWorker(t, source, { onProgress: ({ loaded }) => progress.push(loaded) });
    assert.deepEqual([await model.run({ x }), progress.at(-1)], [{ y }, file.length]);
  }
  assert.deepEqual([...pooled], [...file]);
});

test('inputs may be reused at once, and output arrays are filled', async (t) => {
  const model = await loadInWorker(t, file);
  const input = new Float32Array(new SharedArrayBuffer(12));
  const own = new Float32Array(3);
  const runs = [1, 2].map((value) => model.run({ x: input.fill(value) }, value === 2 ? { outputs: { y: own } } : {}));
  input.fill(9);
  const [first, second] = await Promise.all(runs);
  assert.deepEqual([first.y, second.y], [floats([3], 1, 1, 1), floats([3], 2, 2, 2)]);
  assert.equal(second.y.data, own);
  await assert.rejects(model.run({ x }, { outputs: { y: new Float32Array(2) } }), failure('invalid-input', 'holds 2'));
});

test('failures keep their class and code, and leave the model usable', async (t) => {
  const model = await loadInWorker(t, file);
  await assert.rejects(model.run({ x: floats([1, 3], ...x) }), WeftError);
  await assert.rejects(model.run({ z: x }), failure('invalid-input', "'z'"));
  await assert.rejects(model.profile({ x }, { rounds: 1 }), failure('invalid-argument', "'rounds'"));
  await assert.rejects(model.recordTensors({ x }), failure('invalid-state', "'debug'"));
  assert.deepEqual(await model.run({ x }), { y });

  await assert.rejects(loadInWorker(t, new Uint8Array(40)), failure('invalid-model'));
  await assert.rejects(loadInWorker(t, 7), failure('invalid-argument', 'the source'));
  await assert.rejects(loadInWorker(t, file, { threads: 0 }), failure('invalid-argument', "'threads'"));
  await assert.rejects(loadInWorker(t, file, { debug: () => true }), failure('invalid-argument', "can't be sent"));
  await assert.rejects(load(file, { worker: 1 }), failure('invalid-argument', "'worker'"));
  watchWorkers(t, 1, () => script('throw new Error("broken")'));
  await assert.rejects(loadInWorker(t, file), failure('unsupported', 'broken'));
});

test('debug events arrive before the result, and models on either side can be compared', async (t) => {
  const [here, there] = [await load(file, { debug: true }), await loadInWorker(t, file, { debug: true })];
  const expected = await here.recordTensors({ x });
  const events = [];
  there.registerDebugCallback((event) => events.push(event));
  await there.run({ x });
  assert.deepEqual([events, await there.recordTensors({ x })], [expected, expected]);
  assert.equal(await there.findDifference({ x }, here), undefined);
  assert.equal(await here.findDifference({ x }, there), undefined);
  assert.equal((await there.findDifference({ x }, { relu: [0, 5, 0] })).index, 1);
  assert.equal((await there.findNonFinite({ x: [0, 0, NaN] })).index, 2);

  const thrown = new Error('from the callback');
  there.registerDebugCallback(() => {
    throw thrown;
  });
  await assert.rejects(there.run({ x }), (error) => error === thrown);
  there.registerDebugCallback(null);
  assert.deepEqual(await there.run({ x }), { y });
});

test('custom operators come from a module', async (t) => {
  const source = `export default { Twice: {
    infer: (inputs) => inputs,
    compute: ([{ data }]) => { if (data[0] === 7) throw new RangeError('seven'); return [data.map((v) => 2 * v)]; } } }`;
  const { default: operators } = await import(script(source));
  const custom = networkOf({ shape: [3] }, (net, input) =>
    net.addCustomLayer({ name: 'Twice', implementation: operators.Twice }, input),
  ).serialize();
  const model = await loadInWorker(t, custom, { customOperators: script(source) });
  await assert.rejects(model.run({ x: [7, 0, 0] }), new RangeError('seven'));
  assert.deepEqual((await model.run({ x })).y, floats([3], -2, 4, -6));
  await assert.rejects(loadInWorker(t, custom, { customOperators: operators }), failure('invalid-argument', 'URL'));
  await assert.rejects(loadInWorker(t, custom, { customOperators: 'missing.mjs' }), failure('read-failed', 'missing'));
});

test('a run can be aborted, and dispose ends the others and the worker', async (t) => {
  const workers = watchWorkers(t, 1);
  const model = await loadInWorker(t, countingLoop().serialize(), { threads: 1 });
  const endless = { x: [0], rounds: 2n ** 60n };
  const controller = new AbortController();
  const aborted = model.run(endless, { signal: controller.signal });
  const next = model.run({ x: [0], rounds: 3 });
  setTimeout(() => controller.abort(), 50);
  await assert.rejects(aborted, failure('aborted'));
  assert.deepEqual((await next).y, floats([1], 3));

  const unfinished = model.run(endless);
  model.dispose();
  await assert.rejects(unfinished, failure('invalid-state', 'disposed'));
  await assert.rejects(model.run(endless), failure('invalid-state', 'disposed'));
  await allEnded(workers);
});

test('an unreachable model finishes its run, and then its worker ends', async (t) => {
  const workers = watchWorkers(t, 1);
  const start = (model) => ({ running: model.run({ x: [0], rounds: 1_000_000 }) });
  const { running } = await load(countingLoop().serialize(), { worker: true, threads: 1 }).then(start);
  await collectGarbage();
  assert.deepEqual((await running).y, floats([1], 1_000_000));
  await collectGarbage();
  await allEnded(workers);
});

test('a worker that never answers fails the load, and one that has answered may take its time', async (t) => {
  const scripts = [() => script('setInterval(() => 0, 1e3)'), (url) => url];
  const workers = watchWorkers(t, 1, (url) => scripts.shift()(url));
  t.mock.timers.enable({ apis: ['setTimeout'] });
  const loading = load(file, { worker: true });
  t.mock.timers.tick(30_000);
  await assert.rejects(loading, failure('unsupported', 'did not answer within 30 seconds'));
  await allEnded(workers);

  const slow = loadInWorker(t, file);
  await once(workers[1], 'message');
  t.mock.timers.tick(30_000);
  assert.deepEqual((await (await slow).run({ x })).y, y);
});

test('the worker keeps Node alive for a run, and no longer', () => {
  const program = `import('weftnn').then(async ({ load }) => {
    globalThis.model = await load(new Uint8Array([${file}]), { worker: true });
    console.log((await model.run({ x: [${x}] })).y.data.join());
  })`;
  const { status, stdout, stderr } = spawnSync(process.execPath, ['-e', program], {
    encoding: 'utf8',
    timeout: 60_000,
  });
  assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: '0,2,0\n', stderr: '' });
});
