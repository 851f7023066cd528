import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { difference } from '../bench/contest.mjs';
import { decode, readCases, toTensors } from './onnx-support.mjs';

/** The core itself, its kernels and the heap's last step of growth. */
const SPARE_BYTES = 4 * 2 ** 20;

for (const { name, model: encoded, runs, tolerance } of readCases('merged_decoders.py')) {
  test(`a merged decoder of ${name} holds its weights once, and as narrow as its file does`, async () => {
    const file = decode(encoded);
    const model = await load(file, { threads: 1 });
    for (const { inputs, outputs } of runs) {
      const error = difference({ y: model.runSync(toTensors(inputs)).y.data }, { y: toTensors(outputs).y.data });
      assert.ok(error < tolerance, `it is off by ${error}`);
    }
    const { heapBytes } = (await model.profile(toTensors(runs[0].inputs))).memory;
    model.dispose();
    assert.ok(heapBytes < 1.25 * file.length + SPARE_BYTES, `${heapBytes} bytes for a file of ${file.length}`);
  });

  test(`a merged decoder of ${name} gives the same bits on three threads`, async () => {
    const models = await Promise.all([1, 3].map((threads) => load(decode(encoded), { threads })));
    for (const { inputs } of runs) {
      const [alone, shared] = models.map((model) => model.runSync(toTensors(inputs)));
      assert.deepEqual(shared, alone);
    }
    for (const model of models) model.dispose();
  });
}
