import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertFaceOutcome } from './face-model.mjs';
import { runPage } from './site.mjs';

const runIn = (host, policy) => runPage({ host, headers: policy && { 'Content-Security-Policy': policy } });

for (const host of ['page', 'worker']) {
  for (const policy of [undefined, "script-src 'self' 'wasm-unsafe-eval'"]) {
    test(`a model runs silently in a ${host}, with no bundler, under ${policy ?? 'no policy'}`, async () => {
      const { outcome, messages } = await runIn(host, policy);
      assertFaceOutcome(outcome);
      assert.deepEqual(messages, []);
    });
  }

  test(`where a policy blocks wasm in a ${host}, the error names the directive`, async () => {
    const { error } = (await runIn(host, "script-src 'self'")).outcome;
    assert.equal(error.code, 'wasm-unavailable');
    assert.match(error.message, /needs .*'wasm-unsafe-eval'/);
  });
}
