// tests/browser/image.test.mjs has the rest.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { imageToTensor, maskToImageData } from 'weftnn/image';
import { failure } from './support.mjs';

test('Node has no canvas, and both directions say so', async () => {
  const refusal = failure('unsupported', 'no OffscreenCanvas');
  await assert.rejects(imageToTensor({ width: 4, height: 4 }, { shape: [4, 4, 3] }), refusal);
  assert.throws(() => maskToImageData({ shape: [1, 1], type: 'uint8', data: Uint8Array.of(1) }), refusal);
});
