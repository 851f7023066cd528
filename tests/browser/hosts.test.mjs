import assert from 'node:assert/strict';
import path from 'node:path';
import { after, test } from 'node:test';
import { root } from '../../wasm/toolchain/process.mjs';
import { launchChromium, openPage } from './chromium.mjs';
import { assertFaceOutcome, faceModel } from './face-model.mjs';
import { serve } from './server.mjs';

const folders = {
  '': path.join(root, 'tests/browser/pages'),
  dist: path.join(root, 'dist'),
  model: path.dirname(faceModel),
};
const browser = await launchChromium();
after(() => browser.close());

async function runIn(host, policy) {
  const url = await serve(folders, policy ? { 'Content-Security-Policy': policy } : {});
  const { page, messages } = await openPage(browser, `${url}?${host}`);
  const outcome = JSON.parse(await page.textContent('output'));
  await page.close();
  return { outcome, messages };
}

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
