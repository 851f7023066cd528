import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { REFERENCE_FILE, layerReference } from '../../web/layer-reference.mjs';

test('docs/layers.md is current', async () => {
  const isCurrent = readFileSync(REFERENCE_FILE, 'utf8') === (await layerReference());
  assert.ok(isCurrent, 'run: node web/layer-reference.mjs');
});
