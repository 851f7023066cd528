// Hosts that are neither a page nor Node.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { launchWithExtension } from '../browser/chromium.mjs';
import { assertFaceOutcome } from '../browser/face-model.mjs';
import { createApp, runTool } from './app.mjs';

test("a model runs in an extension's service worker", async (t) => {
  const context = await launchWithExtension(createApp('extension'));
  t.after(() => context.close());
  const worker = context.serviceWorkers()[0] ?? (await context.waitForEvent('serviceworker', { timeout: 120_000 }));
  const outcome = await worker.evaluate(async () => {
    while (!globalThis.outcome) await new Promise((resolve) => setTimeout(resolve, 10));
    return globalThis.outcome;
  });
  assertFaceOutcome(outcome);
  assert.equal(outcome.threads, 1);
});

test('workerd, which forbids compiling, runs a model on CpuRef when it is given the compiled core', () => {
  const reports = runTool(createApp('workerd'), 'workerd/bin/workerd', 'test', 'config.capnp').match(/\{.*\}/g);
  assert.equal(reports.length, 2);
  for (const { withCore, onEarlyRuntime, withoutCore } of reports.map((report) => JSON.parse(report))) {
    assertFaceOutcome(withCore, ['CpuRef']);
    assertFaceOutcome(onEarlyRuntime, ['CpuRef']);
    assert.equal(withoutCore.error.code, 'read-failed');
    assert.match(withoutCore.error.message, /the option 'wasm'/);
  }
});
