import assert from 'node:assert/strict';
import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { launchChromium } from '../browser/chromium.mjs';
import { assertEveryWay } from '../browser/face-model.mjs';
import { SWIFTSHADER_FLAGS } from '../gpu/swiftshader.mjs';
import { assertNoWarnings, assertPageOutcome, createApp, runTool, startServer, visit } from './app.mjs';
import { addCompiledFace, assertCompiledOutcome } from './compiled-face.mjs';

const NEXT = 'next/dist/bin/next';

const browser = await launchChromium(SWIFTSHADER_FLAGS);
after(() => browser.close());

for (const bundler of ['turbopack', 'webpack']) {
  test(`Next.js, on ${bundler}`, async (t) => {
    const app = addCompiledFace(createApp('next', `next-${bundler}`));
    mkdirSync(path.join(app, '.next/cache'), { recursive: true }); // On a CI server, Next.js warns if there is none.
    assertNoWarnings(runTool(app, NEXT, 'build', `--${bundler}`));
    const server = await startServer(t, app, NEXT, 'start', '--hostname=127.0.0.1', '--port=0');

    await t.test('in the page', async () => {
      const { outcome, messages } = await visit(browser, server.url);
      assertPageOutcome(outcome);
      assert.deepEqual(messages, []);
    });

    await t.test('on the server', async () => {
      const outcome = await (await fetch(`${server.url}server`)).json();
      assertEveryWay(outcome);
      assertCompiledOutcome(outcome.compiled);
      assertNoWarnings(server.output);
    });
  });
}
