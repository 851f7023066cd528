// Classical machine learning: the operators of ai.onnx.ml, the layer TreeEnsemble, and labels.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { load } from 'weftnn';
import { InferenceSession, Tensor } from 'weftnn/ort';
import { printed, save } from './cli/support.mjs';
import { assertResults, loadCompiled } from './compile/support.mjs';
import { ESTIMATOR_PACKAGES, checkAll, decode, readCases, runCase, runFolded, toTensors } from './onnx-support.mjs';
import { failure, floats, networkOf, runtime } from './support.mjs';

const written = readCases('estimators.py');
const exported = readCases('exported_estimators.py', ESTIMATOR_PACKAGES);
const cases = [...written.filter(({ refusal }) => !refusal), ...exported];
const named = (name) => cases.find((each) => each.name === name);

async function throughWeft(bytes) {
  const network = await runtime.parse(bytes);
  const saved = network.serialize();
  network.dispose();
  return saved;
}

const labelsOf = ({ outputs }) => Object.fromEntries(outputs.map(({ name, labels }) => [name, labels]));

for (const [title, options, prepare] of [
  ['on the default backends'],
  ['on CpuRef, after a round trip through .weft', { backends: ['CpuRef'] }, throughWeft],
]) {
  test(`estimators agree with onnxruntime ${title}`, async () => {
    assert.ok(cases.length > 100);
    await checkAll(cases, (each) => runCase(each, options, prepare));
  });
}

test('estimators agree with onnxruntime when they are folded at load', () => checkAll(exported, runFolded));

test('maps and text have their classes as labels, and a label that is a number has none', () =>
  checkAll(exported, async ({ model: bytes, labels }) => {
    const model = await runtime.load(await throughWeft(decode(bytes)));
    model.dispose();
    for (const { name, type, labels: own } of model.outputs)
      if (labels[name] || type === 'int64') assert.deepEqual(own, labels[name], name);
  }));

test('scores have labels without a map too, unless they are those of pairs', async () => {
  for (const [name, isLabelled] of [
    ['a forest with no maps', true],
    ['support vectors of three texts', false],
  ]) {
    const model = await runtime.load(decode(named(name).model));
    model.dispose();
    assert.deepEqual(labelsOf(model).probabilities, isLabelled ? named(name).labels.label : undefined);
  }
});

test('labels are the same in a worker and in a compiled model', async () => {
  const { model: file, labels, runs } = named('LightGBM of three texts');
  const inputs = toTensors(runs[0].inputs);
  const remote = await load(decode(file), { worker: true });
  const ahead = await loadCompiled(decode(file), { inputShapes: { X: inputs.X.shape } });
  try {
    assert.deepEqual([labelsOf(remote), labelsOf(ahead)], [labels, labels]);
    assertResults(ahead.runSync(inputs), await remote.run(inputs));
  } finally {
    await remote.dispose();
  }
});

test('the command line lists the labels', async () => {
  const { model, labels } = named('a random forest of three texts');
  save('forest.onnx', decode(model));
  assert.ok((await printed('inspect forest.onnx')).includes(`labels ${JSON.stringify(labels.output_label)}`));
});

test('weftnn/ort gives a label as text, as onnxruntime does', async () => {
  const { model, labels, runs } = named('a perceptron of three texts');
  const [{ X }, expected] = [toTensors(runs[0].inputs), toTensors(runs[0].outputs)];
  const texts = Array.from(expected.output_label.data, (index) => labels.output_label[index]);
  const session = await InferenceSession.create(decode(model));
  assert.deepEqual(session.outputMetadata, [
    { name: 'output_label', isTensor: true, type: 'string', shape: [''] },
    { name: 'output_probability', isTensor: true, type: 'float32', shape: ['', 3], labels: labels.output_probability },
  ]);
  const feeds = { X: new Tensor(X.data, X.shape) };
  const { output_label: label } = await session.run(feeds);
  assert.deepEqual([label.type, label.dims, label.data], ['string', [60], texts]);
  const own = new Tensor('string', Array(60).fill(''));
  await session.run(feeds, { output_label: own });
  assert.deepEqual(own.data, texts);
  await session.release();
});

test('unsound estimators, and text that is computed with, are refused with the reason', () =>
  checkAll(
    written.filter(({ refusal }) => refusal),
    ({ model, refusal }) => assert.rejects(runtime.load(decode(model)), failure(...refusal)),
  ));

test('an unknown category fails the run where the encoder must know them all', async () => {
  const model = await runtime.load(decode(named('OneHotEncoder that knows each category').model));
  assert.throws(() => model.runSync({ x: [0, 1, 2, 9] }), failure('invalid-input', 'none of the categories'));
  model.dispose();
});

test('trees that lead outside their tensors or in a circle are refused on each backend', async () => {
  const integers = (data, ...shape) => ({ type: 'int32', shape, data });
  const run = async (backend, root, nodes) => {
    const network = networkOf({ shape: [1, 2] }, (net, x) => {
      const constants = [integers([root], 1, 1), integers(nodes, 2, 3), floats([2], 0, 0), floats([2, 1], 5, 7)];
      return net.addTreeEnsembleLayer({}, [x, ...constants.map((each) => net.addConstantLayer(each))]);
    });
    const model = await runtime.load(network, { backends: [backend] });
    try {
      return model.runSync({ x: [0, 1] }).y;
    } finally {
      model.dispose();
    }
  };
  for (const backend of ['CpuAcc', 'CpuRef']) {
    assert.deepEqual(await run(backend, 0, [0, 1, -1, 1, -1, -2]), floats([1, 1, 1], 7));
    for (const [root, nodes, message] of [
      [2, [0, 1, -1, 1, -1, -2], /the root 2/],
      [-3, [0, 1, -1, 1, -1, -2], /the root -3/],
      [0, [0, 1, -1, 1, -1, 0], /node 1 must/],
      [0, [0, 0, -1, 1, -1, -2], /node 0 must/],
      [0, [0, 2, -1, 1, -1, -2], /node 0 must/],
      [0, [0, 1, -1, 1, -1, -3], /node 1 must/],
      [0, [-1, 1, -1, 1, -1, -2], /node 0 must/],
      [0, [0, 1, -1, 2, -1, -2], /reads feature 2/],
    ])
      await assert.rejects(run(backend, root, nodes), { code: /^invalid-/, message });
  }
});
