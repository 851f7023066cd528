import assert from 'node:assert/strict';
import path from 'node:path';
import { after, test } from 'node:test';
import { root } from '../../wasm/toolchain/process.mjs';
import { LONG_LAYERS } from '../node/long-layers.mjs';
import { countingLoop } from '../node/support.mjs';
import { launchChromium, openPage } from './chromium.mjs';
import { serve } from './server.mjs';

const browser = await launchChromium();
after(() => browser.close());
const { page } = await openPage(browser, `${await serve({ '': path.join(root, 'dist') })}index.js`);

for (const worker of [false, true]) {
  const where = worker ? 'in a worker' : 'in a page';

  test(`a timer stops an endless loop ${where}, and the next run works`, async () => {
    const outcome = await page.evaluate(
      async ([bytes, worker]) => {
        const { load } = await import('/index.js');
        const model = await load(Uint8Array.from(bytes), { worker });
        const endless = model.run({ x: [0], rounds: 2n ** 62n }, { signal: AbortSignal.timeout(100) });
        return [await endless.catch(({ code }) => code), (await model.run({ x: [0], rounds: 3 })).y.data[0]];
      },
      [[...countingLoop().serialize()], worker],
    );
    assert.deepEqual(outcome, ['aborted', 3]);
  });
}

test('timers fire during one long layer', async () => {
  const { file, shape } = LONG_LAYERS.attention;
  const code = await page.evaluate(
    async ([bytes, length]) => {
      const { load } = await import('/index.js');
      const model = await load(Uint8Array.from(bytes));
      const controller = new AbortController();
      const run = model.run({ x: new Float32Array(length) }, { signal: controller.signal });
      for (let turn = 0; turn < 6; turn++) await new Promise((resolve) => setTimeout(resolve));
      controller.abort();
      return run.catch(({ code }) => code);
    },
    [[...file], shape.reduce((a, b) => a * b)],
  );
  assert.equal(code, 'aborted');
});
