// Compiles the networks of tests/random, which holds `load` to the reference. WEFT_SEEDS='FIRST COUNT' picks others.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { createRuntime } from 'weftnn';
import { build, runTool } from '../../wasm/toolchain/cmake.mjs';
import { assertResults, compiled, loadModule } from './compile/support.mjs';
import { allowRelaxedSimd, failure, runtime } from './support.mjs';

const [first, count] = (process.env.WEFT_SEEDS ?? '0 100').split(' ').map(Number);
const program = path.join(build('wasm-dev', 'random_files'), 'tests/random_files.cjs');
const printed = runTool('node', [program, String(first), String(count)], { stdio: 'pipe', maxBuffer: Infinity });
const networks = [...printed.matchAll(/^network (\w+) (\w+)$/gm)].map(([, ...files]) =>
  files.map((hex) => Buffer.from(hex, 'hex')),
);

allowRelaxedSimd();
const runtimes = {
  relaxed: await createRuntime({ threads: 1 }),
  plain: await createRuntime({ threads: 1, relaxedSimd: false }),
};

async function runOnce(on, source, inputs) {
  const model = await on.load(source);
  try {
    return { results: model.runSync(inputs), layers: model.toJSON().layers };
  } finally {
    model.dispose();
  }
}

/** Returns whether it could be compiled. */
async function check(seed, file, inputsFile) {
  const { results: values } = await runOnce(runtime, inputsFile, {});
  const ports = (await runtime.parse(file)).layers.filter(({ type }) => type === 'Input');
  const inputs = Object.fromEntries(ports.map(({ name, descriptor }) => [name, values[descriptor.bindingId]]));
  const inputShapes = Object.fromEntries(Object.entries(inputs).map(([name, { shape }]) => [name, shape]));
  const { results, layers } = await runOnce(runtimes.relaxed, file, inputs);
  const hasControlFlow = layers.some(({ type }) => type === 'If' || type === 'Loop');
  const isFixed = layers.every(({ outputs }) =>
    outputs.every(({ shape, hasRank }) => hasRank !== false && shape.every((size) => size >= 0)),
  );
  let model;
  try {
    model = await compiled(file, { inputShapes });
  } catch (error) {
    failure('unsupported', 'layer ', 'load')(error);
    const needsRuntime = hasControlFlow || !isFixed || layers.some(({ backend }) => backend === 'CpuRef');
    assert.ok(needsRuntime, `seed ${seed}: ${error.message}`);
    return false;
  }

  // Fixing a shape, or a branch, lets the optimizer round in other ways. Of float16, the bits are compared.
  const isCoarse = layers.some(({ outputs }) => outputs.some(({ type }) => /float16|int8/.test(type)));
  const share = isFixed && !hasControlFlow ? 0 : isCoarse ? 0.02 : 1e-3;
  const own = await model.load();
  for (const run of [1, 2]) assertResults(own.runSync(inputs), results, share, `seed ${seed}, run ${run}:`);
  const { results: plain } = await runOnce(runtimes.plain, file, inputs);
  for (const name of Object.keys(model.files).filter((each) => each.includes('plain')))
    assertResults(loadModule(model, name).runSync(inputs), plain, share, `seed ${seed}, ${name}:`);
  return true;
}

test("random networks compile, and give load's results", async (t) => {
  assert.equal(networks.length, count);
  const faults = [];
  let compiledCount = 0;
  for (const [i, files] of networks.entries()) {
    await check(first + i, ...files).then(
      (isCompiled) => (compiledCount += isCompiled),
      (error) => faults.push(`${first + i}: ${error.message}`),
    );
  }
  assert.ok(faults.length === 0, faults.join('\n'));
  t.diagnostic(`${compiledCount} of ${count} compiled, and the rest were refused`);
  assert.ok(compiledCount >= 0.6 * count, `only ${compiledCount} compiled`);
});
