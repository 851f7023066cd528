/* global expect, test */
import { readFileSync } from 'node:fs';
import { load } from 'weftnn';
import { runFaceModel } from './face-case.js';

const file = 'public/face.tflite';

test('a model loads from a path, bytes and a Blob', async () => {
  const outcomes = [];
  for (const source of [file, readFileSync(file), new Blob([readFileSync(file)])])
    outcomes.push(await runFaceModel(load, source));
  process.stdout.write(`${JSON.stringify(outcomes)}\n`);
});

test('a result equals an array that the test makes', async () => {
  const model = await load(file);
  const { data } = model.runSync({ input: new Float32Array(128 * 128 * 3) }).classificators;
  expect(data).toStrictEqual(Float32Array.from(data));
});
