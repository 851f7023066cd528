// The TFLite operators of operators.wasm, against LiteRT and MediaPipe.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { checkAll, decode, toTensors } from './onnx-support.mjs';
import { failure, runtime } from './support.mjs';
import { RARE_TABLES, checkCase, checkRuns } from './tflite-rare-cases.mjs';

const tables = Object.entries(RARE_TABLES).map(([title, read]) => [title, read()]);
const all = tables.flatMap(([, cases]) => cases);
const caseOf = (name) => all.find((each) => each.name === name);
const modelOf = (name) => decode(caseOf(name).model);

const FACE_MESH = 'the face mesh with irises';

for (const [title, cases] of tables) {
  const valid = cases.filter(({ runs }) => runs.length > 0);
  test(`the cases of '${title}' agree with LiteRT or MediaPipe`, async () => {
    assert.ok(valid.length > 10);
    await checkAll(valid, checkCase);
    const small = valid.filter(({ name }) => name !== FACE_MESH);
    for (const options of [{ backends: ['CpuRef'] }, { debug: true }])
      await checkAll(small, (each) => checkCase(each, options));
  });
}

for (const { name, model, words } of all.filter((each) => each.words)) {
  test(`refused: ${name}`, () => assert.rejects(runtime.load(decode(model)), failure(...words)));
}

async function workloadsOf({ model: bytes, runs }) {
  const model = await runtime.load(decode(bytes));
  const { layers } = await model.profile(toTensors(runs[0].inputs), { runs: 1 });
  model.dispose();
  return layers;
}

test('composites become normalizations and attention, and packed weights stay packed', async () => {
  const cases = all.filter(({ layers }) => layers);
  assert.ok(cases.length > 10);
  await checkAll(cases, async (each) => {
    const types = (await workloadsOf(each)).map(({ type }) => type).filter((type) => type !== 'Transpose');
    assert.equal(`${types}`, `${each.layers}`, `it has ${types}`);
  });
});

test('no layer of the face mesh is on CpuRef', async () => {
  assert.deepEqual(new Set((await workloadsOf(caseOf(FACE_MESH))).map(({ backend }) => backend)), new Set(['CpuAcc']));
});

test('a variable that no run assigns is a constant', async () => {
  const model = await runtime.load(modelOf('a variable that no run assigns'));
  assert.deepEqual([model.state, model.inputs.length], [{}, 1]);
});

test('variables go back to their first values, and can be read and given', async () => {
  const each = caseOf('a variable with a first value');
  const model = await runtime.load(decode(each.model));
  await checkRuns(model, each);
  model.resetState();
  await checkRuns(model, each);
  model.resetState();
  const keep = ['present.variable.line'];
  const results = model.runSync({ x: [5, 6], 'past.variable.line': [0, 0, 7, 8] }, { keep });
  assert.deepEqual([...results.y.data], [0, 0, 7, 8, 5, 6]);
  assert.deepEqual([...results[keep[0]].readSync().data], [7, 8, 5, 6]);
});

test('variables are kept in a worker, and by a .weft file', async () => {
  const each = caseOf('variables in a WHILE of 3 rounds');
  await checkCase(each, {}, (await runtime.parse(decode(each.model))).serialize());
  const model = await load(decode(each.model), { worker: true });
  await checkRuns(model, each).finally(() => model.dispose());
});

test('random operators have the right means and variances', async () => {
  for (const [name, mean, variance] of [
    ['RANDOM_UNIFORM', 0.5, 1 / 12],
    ['RANDOM_STANDARD_NORMAL', 0, 1],
    ['MULTINOMIAL', 1.6, 0.44],
  ]) {
    const draw = async () => Object.values((await runtime.load(modelOf(name))).runSync({}))[0].data;
    const numbers = await draw();
    const meanOf = (term) => numbers.reduce((sum, x) => sum + term(x), 0) / numbers.length;
    assert.ok(Math.abs(meanOf((x) => x) - mean) < 0.03, `the mean of ${name}`);
    assert.ok(Math.abs(meanOf((x) => (x - mean) ** 2) / variance - 1) < 0.05, `the variance of ${name}`);
    assert.deepEqual(await draw(), numbers);
  }
});
