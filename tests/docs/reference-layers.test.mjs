import assert from 'node:assert/strict';
import { test } from 'node:test';
import { readPage } from './pages.mjs';
import { PAGE, writePage } from './reference-layers.mjs';

test(`${PAGE} is current`, async () => {
  assert.ok(readPage(PAGE) === (await writePage()), 'run: node tests/docs/reference-layers.mjs');
});
