// The package in Firefox and WebKit, whose compilers and workers are not V8's. The other tests use Chromium.
import assert from 'node:assert/strict';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { root } from '../../wasm/toolchain/process.mjs';
import { countingLoop } from '../node/support.mjs';
import { launchFirefox, launchWebKit } from './engines.mjs';
import { assertEveryWay, faceModel } from './face-model.mjs';
import { ISOLATION, serve } from './server.mjs';

const folders = {
  '': path.join(root, 'tests/browser/pages'),
  dist: path.join(root, 'dist'),
  shared: path.join(root, 'tests/hosts/apps/shared'),
  model: path.dirname(faceModel),
};
const origin = await serve(folders, ISOLATION);

for (const [name, launch] of Object.entries({ Firefox: launchFirefox, WebKit: launchWebKit })) {
  describe(name, () => {
    let browser, page;
    before(async () => {
      browser = await launch();
      page = await browser.newPage();
      await page.goto(`${origin}blank.html`);
    });
    after(() => browser?.close());

    test("a real model gives LiteRT's results alone, on threads and in a worker", async () => {
      const outcome = await page.evaluate(
        async (url) => {
          const [{ load }, { runEveryWay }] = await Promise.all([
            import('/dist/index.js'),
            import('/shared/face-case.js'),
          ]);
          return runEveryWay(load, url);
        },
        `/model/${path.basename(faceModel)}`,
      );
      assertEveryWay(outcome);
    });

    test('a timer stops an endless loop, an error keeps its code, and the next run works', async () => {
      const outcome = await page.evaluate(
        async (bytes) => {
          const { load } = await import('/dist/index.js');
          const model = await load(Uint8Array.from(bytes));
          const codeOf = (promise) => promise.catch(({ code }) => code);
          return [
            await codeOf(model.run({ x: [0], rounds: 2n ** 62n }, { signal: AbortSignal.timeout(100) })),
            await codeOf(load(Uint8Array.from(bytes.slice(0, 100)))),
            (await model.run({ x: [0], rounds: 3 })).y.data[0],
          ];
        },
        [...countingLoop().serialize()],
      );
      assert.deepEqual(outcome, ['aborted', 'invalid-model', 3]);
    });
  });
}
