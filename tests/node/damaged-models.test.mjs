import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { npmModules } from '../../wasm/toolchain/packages.mjs';
import { models } from '../bench/models.mjs';
import { attempt, damage, feedOf } from '../fuzz/damage.mjs';
import { runtime } from './support.mjs';

const read = (file) => Uint8Array.from(readFileSync(file));
const face = (name) => read(path.join(npmModules('demo'), `@mediapipe/face_detection/face_detection_${name}.tflite`));
const image = (name, size) => [{ name, type: 'float32', shape: [1, size, size, 3] }];
const silero = models.find(({ name }) => name.startsWith('Silero'));

for (const [name, bytes, inputs] of [
  ['a TFLite model', face('short_range'), image('input', 128)],
  ['a sparse TFLite model', face('full_range_sparse'), image('input_1', 192)],
  ['a .weft model', (await runtime.parse(face('short_range'))).serialize(), image('input', 128)],
  ['an ONNX model', read(silero.locate()), silero.inputs],
]) {
  test(`cut and corrupted copies of ${name} run or get a coded error, in bounded memory`, async () => {
    const outcomes = new Set();
    for (let seed = 0; seed < 40; seed++) {
      const { copy, title } = damage(bytes, seed);
      const { outcome, fault, megabytes } = await attempt(copy, feedOf(inputs));
      assert.equal(fault, undefined, title);
      assert.ok(megabytes < 512, `${title} takes ${megabytes} MB`);
      outcomes.add(outcome);
    }
    assert.ok(outcomes.has('ran') && outcomes.has('invalid-model'), [...outcomes].join());
  });
}
