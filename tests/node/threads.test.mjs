import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { createRuntime, load } from 'weftnn';
import { collectGarbage, failure, networkOf, relu } from './support.mjs';
import { allEnded, convolutions, image, script, watchWorkers } from './threads-support.mjs';

/** On a busy machine, many runs may end before a worker gets a core. */
const MOST_TRIES = 20_000;

const file = convolutions();
const single = await load(file, { threads: 1 });
const core = (name) => readFileSync(new URL(import.meta.resolve(`weftnn/${name}`)));

function assertSameResults(model, heights = [40, 7, 61]) {
  for (const height of heights) assert.deepEqual(model.runSync(image(height)), single.runSync(image(height)));
}

function assertOneThread(model, reason) {
  assert.equal(model.threads, 1);
  assert.match(model.threadsReason, reason);
  assertSameResults(model);
}

/** The real worker, which calls `onKernel` in place of each kernel. The task loop is the one module with a table. */
function workerWith(onKernel) {
  return (url) =>
    script(`
      const { Instance, Module } = WebAssembly;
      const wrapper = new Module(new Uint8Array([0, 97, 115, 109, 1, 0, 0, 0, 1, 5, 1, 96, 1, 127, 0,
        2, 7, 1, 1, 101, 1, 102, 0, 0, 7, 5, 1, 1, 102, 0, 0]));
      WebAssembly.Instance = function (module, imports) {
        const { exports } = new Instance(module, imports);
        if (Module.imports(module).length > 1) return { exports };
        const wrap = (kernel) => new Instance(wrapper, { e: { f: (x) => (${onKernel})(kernel, x) } }).exports.f;
        return { exports: Object.values(exports).map(wrap) };
      };
      await import('${url}');`);
}

for (const threads of [2, 3, 8]) {
  test(`${threads} threads give the same bits as one, over many shapes`, async (t) => {
    const workers = watchWorkers(t, 8);
    const model = await load(file, { threads });
    assert.deepEqual([model.threads, model.threadsReason, workers.length], [threads, undefined, threads - 1]);
    assertSameResults(
      model,
      Array.from({ length: 40 }, (_, i) => 4 + ((i * 29) % 90)),
    );
    model.dispose();
    await allEnded(workers);
  });
}

test('the number of threads follows the host, the runtime, the backend and the model', async (t) => {
  const workers = watchWorkers(t, 6);
  const countOf = async (loading) => {
    const model = await loading;
    model.dispose();
    return [model.threads, model.threadsReason];
  };
  assert.deepEqual(await countOf(load(file, { threads: 1 })), [1, undefined]);
  assert.match((await countOf(load(networkOf({ shape: [3] }, relu).serialize())))[1], /small/);
  assert.match((await countOf(load(file, { backends: ['CpuRef'] })))[1], /only CpuAcc/);
  assert.match((await countOf(load(file, { wasm: core('core.wasm') })))[1], /core-threads\.wasm/);
  assert.equal(workers.length, 0);
  assert.deepEqual(await countOf(load(file)), [4, undefined]);
  assert.deepEqual(await countOf(load(file, { threads: 9 })), [6, 'this host offers 6 cores']);
  assert.deepEqual(await countOf(load(file, { threads: 2, wasm: core('core-threads.wasm') })), [2, undefined]);

  const runtime = await createRuntime({ threads: 3 });
  assert.deepEqual(await countOf(runtime.load(file)), [3, undefined]);
  assert.deepEqual(await countOf(runtime.load(file, { threads: 2 })), [2, undefined]);
  assert.deepEqual(await countOf(runtime.load(file, { threads: 5 })), [3, 'the runtime was created with 3']);
  runtime.dispose();
  await allEnded(workers);
  await assert.rejects(createRuntime({ threads: 1.5 }), failure('invalid-argument', "'threads'"));
});

test("models that come and go in one runtime never run each other's kernels", async (t) => {
  const workers = watchWorkers(t, 3);
  const runtime = await createRuntime();
  const kept = await runtime.load(file, { threads: 2 });
  for (let channels = 5; channels < 25; channels++) {
    const other = convolutions(channels);
    const [shared, alone] = await Promise.all([runtime.load(other), runtime.load(other, { threads: 1 })]);
    const expected = alone.runSync(image(30));
    alone.dispose();
    for (let i = 0; i < 5; i++) assert.deepEqual(shared.runSync(image(30)), expected);
    shared.dispose();
    assertSameResults(kept, [channels]);
  }
  assert.equal(workers.length, 2);
  runtime.dispose();
});

test('a worker takes tasks without the event loop turning, and a slow one is waited for', async (t) => {
  const calls = new Int32Array(new SharedArrayBuffer(4));
  process.getBuiltinModule('node:worker_threads').setEnvironmentData('calls', calls);
  const countAndDawdle = (kernel, x) => {
    const counter = process.getBuiltinModule('node:worker_threads').getEnvironmentData('calls');
    Atomics.wait(counter, 0, Atomics.add(counter, 0, 1) + 1, 2);
    kernel(x);
  };
  watchWorkers(t, 2, workerWith(countAndDawdle));
  const model = await load(file);
  for (let i = 0; i < MOST_TRIES && Atomics.load(calls, 0) < 20; i++) assertSameResults(model, [60]);
  assert.ok(Atomics.load(calls, 0) >= 20);
  model.dispose();
});

test('short runs move to one thread while that is faster, and long ones are never tried on one', async (t) => {
  const workers = watchWorkers(t, 2);
  const model = await load(networkOf({ shape: ['n'] }, relu).serialize(), { debug: ['relu'] });
  const { memory, board } = workers[0].briefing;
  const allowed = new Int32Array(memory.buffer, board + 4, 1);
  let clock = 0;
  t.mock.method(performance, 'now', () => clock);
  /** Of the last 500 runs, given how long one takes on one thread and on two. */
  const shareOnOne = (...durations) => {
    const used = [];
    model.registerDebugCallback(() => {
      used.push(allowed[0]);
      clock += durations[allowed[0] - 1];
    });
    for (let i = 0; i < 1100; i++) model.runSync({ x: [1] });
    return used.slice(-500).filter((threads) => threads === 1).length / 500;
  };
  assert.ok(shareOnOne(1, 1.5) > 0.98);
  assert.ok(shareOnOne(1, 0.7) < 0.02);
  assert.equal(shareOnOne(5, 3), 0);
  model.dispose();
});

test('a trap in a worker ends the run', async (t) => {
  const trap = () => {
    throw new WebAssembly.RuntimeError('unreachable');
  };
  const workers = watchWorkers(t, 2, workerWith(trap));
  const model = await load(file);
  assert.throws(() => {
    for (let i = 0; i < MOST_TRIES; i++) model.runSync(image(60));
  }, failure('internal'));
  assert.throws(() => model.runSync(image(60)), failure('invalid-state', 'load the model again'));
  await allEnded(workers);
});

test('workers that are refused, fail or never answer leave one thread', async (t) => {
  const refuse = () => {
    throw new Error('not allowed');
  };
  const scripts = [refuse, () => script('throw new Error("broken")'), () => script('setInterval(() => 0, 1e3)')];
  const workers = watchWorkers(t, 2, () => scripts.shift()());
  for (const reason of [/not allowed/, /broken/, /did not start within/]) assertOneThread(await load(file), reason);
  await allEnded(workers);
});

test('shared memory that is refused leaves one thread', async (t) => {
  watchWorkers(t, 2);
  t.mock.method(WebAssembly, 'instantiate', () => Promise.reject(new RangeError('no room')), { times: 1 });
  assertOneThread(await load(file), /no room/);
});

test('workers end when the model is unreachable, or its load fails', async (t) => {
  const workers = watchWorkers(t, 2);
  await load(file).then(assertSameResults);
  await assert.rejects(load(new Uint8Array(1 << 16)), failure('invalid-model'));
  assert.equal(workers.length, 2);
  await collectGarbage();
  await allEnded(workers);
});

test('idle workers go to sleep, and wake for the next run', async (t) => {
  watchWorkers(t, 2);
  const notify = t.mock.method(Atomics, 'notify');
  const runtime = await createRuntime();
  const model = await runtime.load(file);
  // New kernels wake a worker from JavaScript, where that can be seen.
  const hasWoken = () => notify.mock.calls.some(({ result }) => result === 1);
  for (let channels = 1; channels < 200 && !hasWoken(); channels++) {
    await setTimeout(20);
    (await runtime.load(convolutions(channels))).runSync(image(9));
  }
  assert.ok(hasWoken());
  await setTimeout(20);
  assertSameResults(model);
  runtime.dispose();
});

test('workers start under node -e, and do not keep the process alive', () => {
  const program = `
    process.getBuiltinModule('node:os').availableParallelism = () => 2;
    const { load } = await import('weftnn');
    const { convolutions, image } = await import('${import.meta.resolve('./threads-support.mjs')}');
    globalThis.model = await load(convolutions());
    console.log(model.threads, model.runSync(image(20)).y.shape.join());`;
  const { status, stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', program], {
    encoding: 'utf8',
    timeout: 60_000,
  });
  assert.deepEqual({ status, stdout, stderr }, { status: 0, stdout: '2 1,17,45,8\n', stderr: '' });
});
