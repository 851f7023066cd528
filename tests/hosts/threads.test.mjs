import assert from 'node:assert/strict';
import { availableParallelism } from 'node:os';
import { test } from 'node:test';
import { assertFaceOutcome } from '../browser/face-model.mjs';
import { ISOLATED } from './app.mjs';
import { STRICT, runPage } from './site.mjs';

const alone = (await runPage({ options: { threads: 1 }, headers: ISOLATED })).outcome;

function assertRanOn(threads, { outcome, messages }) {
  assertFaceOutcome(outcome);
  assert.deepEqual([outcome.threads, outcome.values, messages], [threads, alone.values, []]);
}

const coresIn = (requests) => requests.filter((name) => name.endsWith('.wasm'));

for (const host of ['page', 'worker']) {
  test(`an isolated ${host} uses threads under a strict policy, and fetches one core`, async () => {
    const run = await runPage({ host, cores: 3, headers: { ...ISOLATED, ...STRICT } });
    assertRanOn(3, run);
    assert.deepEqual(coresIn(run.requests), ['core-threads.wasm']);
  });
}

test('a page that is not isolated has one thread, and says why', async () => {
  const run = await runPage({ cores: 3 });
  assertRanOn(1, run);
  assert.match(run.outcome.threadsReason, /cross-origin isolated/);
  assert.deepEqual(coresIn(run.requests), ['core.wasm']);
  assert.ok(!run.requests.some((name) => name.includes('-worker')));
});

test('threads start when the package comes from another origin', async () => {
  assertRanOn(2, await runPage({ cores: 2, headers: ISOLATED, fromCdn: true }));
});

test('a model runs in a worker under a strict policy, and on threads there if the page is isolated', async () => {
  assertRanOn(1, await runPage({ options: { worker: true }, headers: STRICT }));
  const run = await runPage({ options: { worker: true, threads: 2 }, headers: { ...ISOLATED, ...STRICT } });
  assertRanOn(Math.min(availableParallelism(), 2), run);
});

test('a model runs in a worker when the package comes from another origin', async () => {
  assertRanOn(1, await runPage({ options: { worker: true }, fromCdn: true }));
  const run = await runPage({ options: { worker: true, threads: 2 }, headers: ISOLATED, fromCdn: true });
  assertRanOn(Math.min(availableParallelism(), 2), run);
});

test('a policy that forbids workers leaves one thread, and fails a load that needs a worker', async () => {
  const headers = { ...ISOLATED, 'Content-Security-Policy': "worker-src 'none'" };
  const { outcome } = await runPage({ cores: 2, headers });
  assert.deepEqual([outcome.threads, outcome.values], [1, alone.values]);
  assert.match(outcome.threadsReason, /failed to start/);
  assert.equal((await runPage({ options: { worker: true }, headers })).outcome.error.code, 'unsupported');
});

test('shared memory that is refused leaves one thread, on the other core', async () => {
  const run = await runPage({ cores: 2, headers: ISOLATED, refusesSharedMemory: true });
  assertRanOn(1, run);
  assert.match(run.outcome.threadsReason, /could not allocate/);
  assert.deepEqual(coresIn(run.requests), ['core-threads.wasm', 'core.wasm']);
});

test('a worker that never answers leaves one thread', async () => {
  const run = await runPage({ cores: 2, headers: ISOLATED, answers: { 'kernel-worker.js': ['text/javascript', ''] } });
  assertRanOn(1, run);
  assert.match(run.outcome.threadsReason, /did not start within/);
});
