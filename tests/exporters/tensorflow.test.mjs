// Models as TensorFlow's own converter writes them.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { checkAll, readCases } from '../node/onnx-support.mjs';
import { checkCase } from '../node/tflite-rare-cases.mjs';

const writer = path.join(import.meta.dirname, '../node/tflite');
const packages = ['ai-edge-litert==2.4.1', 'tensorflow-cpu==2.22.1'];
const cases = readCases('../../exporters/tensorflow_models.py', packages, [writer]);

test('variables and rare operators agree with LiteRT', async () => {
  assert.ok(cases.length > 8);
  await checkAll(cases, checkCase);
});
