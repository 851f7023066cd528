// Sequences and optionals that only a run decides. WEFT_SEEDS='FIRST COUNT' runs other random programs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { loadCompiled } from './compile/support.mjs';
import { assertClose, checkAll, decode, readCases, runCase, runFolded, toTensors } from './onnx-support.mjs';
import { failure, floats, networkOf, runtime } from './support.mjs';

const usual = readCases('sequences.py').filter(({ runs }) => runs.length > 0);
const cases = process.env.WEFT_SEEDS ? readCases('sequences.py', [], process.env.WEFT_SEEDS.split(' ')) : usual;

const throughWeft = async (bytes) => (await runtime.parse(bytes)).serialize();

test('they agree with onnxruntime', async () => {
  assert.ok(usual.length > 100);
  await checkAll(cases, runCase);
});

test('they agree with it on CpuRef, after a round trip through .weft', () =>
  checkAll(cases, (each) => runCase(each, { backends: ['CpuRef'] }, throughWeft)));

test('they agree with it when all inputs are constants', () => checkAll(cases, runFolded));

test('bad sizes, positions and shapes fail that run alone', () =>
  checkAll(
    usual.filter(({ bad }) => bad),
    async ({ model: bytes, runs: [{ inputs, outputs }], bad, message }) => {
      const model = await runtime.load(decode(bytes));
      assert.throws(() => model.runSync({ ...toTensors(inputs), ...bad }), failure('invalid-input', message));
      assertClose(model.runSync(toTensors(inputs)).y, toTensors(outputs).y, 'y');
    },
  ));

test('a loop that appends moves bytes in proportion to its rounds', async () => {
  const appending = usual.filter(({ name }) => name.startsWith('appending'));
  assert.equal(appending.length, 10);
  await checkAll(appending, async ({ model: bytes, runs: [{ inputs }] }) => {
    const model = await runtime.load(decode(bytes));
    const bytesMoved = async (n) => {
      const { layers } = await model.profile({ ...toTensors(inputs), n }, { runs: 1 });
      // These two count all of their input, and read only what they give.
      const counted = layers.filter(({ type }) => type !== 'Gather' && type !== 'Slice');
      return counted.reduce((sum, layer) => sum + layer.bytes, 0);
    };
    const growth = (await bytesMoved(200)) / (await bytesMoved(50));
    assert.ok(growth > 3 && growth < 4.2, `four times the rounds move ${growth} times the bytes`);
  });
});

test('a loop that appends a known number of times is compiled ahead', async () => {
  const { model: bytes, runs } = usual.find(({ name }) => name === 'appending after the last, fixed');
  const { x, n } = toTensors(runs[0].inputs);
  const model = await loadCompiled(decode(bytes), { constants: { n } });
  assertClose(model.runSync({ x }).y, toTensors(runs[0].outputs).y, 'y');
});

test('a Loop layer appends to the values that grow', async () => {
  const load = (growing, result) => {
    const body = runtime.createNetwork();
    body.addInputLayer(0, { shape: [], type: 'int64' });
    body.addOutputLayer(0, body.addInputLayer(1, { shape: [], type: 'bool' }));
    body.addOutputLayer(1, result(body, body.addInputLayer(2, { shape: [-1, 2] })));
    const loop = (net, x) => {
      const rounds = net.addInputLayer(1, { shape: [], type: 'int64' }, 'rounds');
      return net.addLoopLayer({ body, carried: 1, growing }, [rounds, null, x]);
    };
    return runtime.load(networkOf({ shape: [1, 2] }, loop));
  };
  const doubling = await load([0], (body, all) => all);
  assert.deepEqual(doubling.runSync({ x: [1, 2], rounds: 2 }).y, floats([4, 2], 1, 2, 1, 2, 1, 2, 1, 2));
  assert.deepEqual(doubling.runSync({ x: [3, 4], rounds: 0 }).y, floats([1, 2], 3, 4));
  const turning = await load([0], (body, all) => body.addTransposeLayer({}, all));
  assert.throws(() => turning.runSync({ x: [1, 2], rounds: 1 }), failure('invalid-input', "can't be appended"));
  await assert.rejects(
    load([1], (body, all) => all),
    failure('invalid-network', 'no carried value 1'),
  );
});
