// How operators.wasm reaches a model that needs it.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { createRuntime, load } from 'weftnn';
import { rareOperator, unknownOperator } from './onnx-writer.mjs';
import { failure, networkOf, relu, serve } from './support.mjs';

const ownFile = readFileSync(new URL(import.meta.resolve('weftnn/operators.wasm')));
const LOST = 'no/such/operators.wasm';

async function resultOf(loading) {
  const model = await loading;
  const { y } = await model.run({ x: [0, 1] });
  model.dispose();
  return [...y.data];
}

test('a model with a rare operator loads as any other does, in a worker too', async () => {
  for (const options of [{ threads: 1 }, { threads: 2 }, { worker: true }, { worker: true, operatorsWasm: ownFile }])
    assert.deepEqual(await resultOf(load(rareOperator(), options)), [0, 1]);
});

test('a runtime fetches the file only when a model needs it, and then once', async (t) => {
  let fetches = 0;
  const origin = await serve(t, { '/operators.wasm': (response) => (fetches++, response.end(ownFile)) });
  const runtime = await createRuntime({ operatorsWasm: `${origin}/operators.wasm` });
  await runtime.load(networkOf({ shape: [2] }, relu).serialize());
  assert.equal(fetches, 0);
  const loads = Array.from({ length: 3 }, () => resultOf(runtime.load(rareOperator())));
  assert.deepEqual(await Promise.all(loads), Array(3).fill([0, 1]));
  await assert.rejects(runtime.load(unknownOperator()), failure('unsupported', 'Scale'));
  assert.equal(fetches, 1);
});

test('a fetch that fails is tried again by the next load', async (t) => {
  const statuses = [503, 200];
  const answer = (response) => response.writeHead(statuses.shift()).end(ownFile);
  const origin = await serve(t, { '/operators.wasm': answer });
  const runtime = await createRuntime({ operatorsWasm: `${origin}/operators.wasm` });
  await assert.rejects(runtime.load(rareOperator()), failure('unsupported', 'Bernoulli', 'operators.wasm', '503'));
  assert.deepEqual(await resultOf(runtime.load(rareOperator())), [0, 1]);
});

test('without the right file, the error still lists the operators that are missing', async () => {
  const others = ['core', 'gpu'].map((name) => new URL(import.meta.resolve(`weftnn/${name}.wasm`)));
  for (const operatorsWasm of [LOST, ...others]) {
    await assert.rejects(load(unknownOperator(), { operatorsWasm }), {
      code: 'unsupported',
      message: /com.example.Scale.*operators.wasm/,
      unsupportedOperators: ['com.example.Scale'],
    });
  }
});

test('a signal stops a load that waits for the file', async (t) => {
  const controller = new AbortController();
  const origin = await serve(t, { '/operators.wasm': () => controller.abort() });
  const options = { operatorsWasm: `${origin}/operators.wasm`, signal: controller.signal };
  await assert.rejects(load(rareOperator(), options), { code: 'aborted' });
});

test("an app's own operator goes before a rare one, linked or not, and a saved model needs neither", async () => {
  const customOperators = { Bernoulli: { infer: ([x]) => [x], compute: () => [Float32Array.of(7, 8)] } };
  const runtime = await createRuntime();
  assert.deepEqual(await resultOf(runtime.load(rareOperator(), { customOperators })), [7, 8]);
  const saved = (await runtime.parse(rareOperator())).serialize();
  assert.deepEqual(await resultOf(runtime.load(rareOperator(), { customOperators })), [7, 8]);
  assert.deepEqual(await resultOf(load(saved, { operatorsWasm: LOST })), [0, 1]);
});
