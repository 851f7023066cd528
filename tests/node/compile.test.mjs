// What compiling makes of a model. The expected results are those of `load`, which other tests hold to the peers.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { WeftError, load } from 'weftnn';
import { compile } from 'weftnn/compile';
import { npmModules, pypiFiles } from '../../wasm/toolchain/packages.mjs';
import { faceModel } from '../browser/face-model.mjs';
import { assertResults, compiled, loadCompiled, loadModule } from './compile/support.mjs';
import { unknownOperator } from './onnx-writer.mjs';
import { allowRelaxedSimd, countingLoop, failure, networkOf, relu, runtime } from './support.mjs';

allowRelaxedSimd();

const wave = (length, Type = Float32Array, size = 1) => Type.from({ length }, (_, i) => size * Math.sin(i * i));
const modulesOf = (files) => Object.keys(files).filter((name) => /^(x86|arm)-/.test(name));

function assertSmall(files, model) {
  const sizeOf = (bytes) => gzipSync(bytes).length;
  const code = Math.max(...modulesOf(files).map((name) => sizeOf(files[name])));
  const fetched = sizeOf(files['index.js']) + sizeOf(files['weights.bin']) + code;
  assert.ok(fetched <= 1.05 * sizeOf(model) + 40_000, `a page fetches ${fetched} bytes`);
  assert.ok(files['weights.bin'].length <= 1.05 * model.length, `the weights take ${files['weights.bin'].length}`);
}

for (const [kind, file, side] of [
  ['float16', faceModel, 128],
  ['sparse', path.join(npmModules('demo'), '@mediapipe/face_detection/face_detection_full_range_sparse.tflite'), 192],
]) {
  test(`a ${kind} face detector gives load's results on each host's code, and is about its file's size`, async () => {
    const inputs = { [side === 128 ? 'input' : 'input_1']: wave(side * side * 3) };
    const face = await compiled(file);
    assertSmall(face.files, readFileSync(file));
    assert.doesNotMatch(face.files['index.js'], /\bimport\b(?!\.meta)/);
    for (const relaxedSimd of [true, false]) {
      const [own, loaded] = [await face.load({ relaxedSimd }), await load(file, { relaxedSimd, threads: 1 })];
      assert.deepEqual([own.inputs, own.outputs], [loaded.inputs, loaded.outputs]);
      const expected = await loaded.run(inputs);
      assertResults(await own.run(inputs), expected);
      for (const name of modulesOf(face.files).filter((each) => each.includes('plain') !== relaxedSimd))
        assertResults(loadModule(face, name).runSync(inputs), expected, 1e-4, name);
    }
  });
}

/** A product of 8-bit weights, whose input is quantized too if `isWhole`. */
function quantizedProduct(depth, type, zeroPoint, isWhole) {
  const columns = 500;
  const weights = {
    data: wave(depth * columns, type === 'int8' ? Int8Array : Uint8Array, 127),
    shape: [columns, depth],
  };
  const scales = Float32Array.from({ length: columns }, (_, i) => 0.01 + i / 7919);
  return networkOf({ shape: [4, depth] }, (net, x) => {
    const bytes = net.addQuantizeLayer({ type: 'uint8' }, [x, 1 / 100, { data: [120], shape: [], type: 'uint8' }]);
    const input = isWhole ? net.addDequantizeLayer({}, [bytes, 1 / 100, { data: [120], shape: [], type: 'uint8' }]) : x;
    const scale = zeroPoint ? 0.03 : { data: scales, shape: [columns, 1] };
    const wide = net.addDequantizeLayer({}, [
      weights,
      scale,
      zeroPoint ? { data: [zeroPoint], shape: [], type } : null,
    ]);
    return net.addFullyConnectedLayer({}, [input, wide]);
  });
}

test('8-bit weights ship as bytes, once for all hosts, however each packs them', async () => {
  for (const form of [
    [128, 'int8', 0, true],
    [131, 'uint8', 100, true],
    [130, 'int8', 0, false],
    [64, 'uint8', 100, false],
  ]) {
    const file = quantizedProduct(...form).serialize();
    const product = await compiled(file);
    assertSmall(product.files, file);
    for (const name of modulesOf(product.files)) assert.ok(product.files[name].length < 12_000, `${form}: ${name}`);
    const inputs = { x: wave(4 * form[0]) };
    const expected = (await load(file)).runSync(inputs);
    assertResults((await product.load()).runSync(inputs), expected);
    for (const name of modulesOf(product.files).filter((each) => !each.includes('dot')))
      assertResults(loadModule(product, name).runSync(inputs), expected, 1e-5, name);
  }
});

test('the same model and options give the same bytes, wherever the model comes from', async () => {
  const { files } = await compile(faceModel);
  assert.deepEqual((await compile(new Blob([readFileSync(faceModel)]))).files, files);
});

test('a constant input decides the branches of a speech detector, whose state stays inside', async () => {
  const file = path.join(pypiFiles('silero-vad==6.2.3'), 'silero_vad/data/silero_vad.onnx');
  const options = { inputShapes: { input: [1, 576], state: [2, 1, 128] }, state: { state: 'stateN' } };
  await assert.rejects(compile(file, options), failure('unsupported', "layer 'If_0' (If) chooses its branch", 'load'));
  const own = await loadCompiled(file, { ...options, constants: { sr: 16000 } });
  assert.deepEqual(
    own.inputs.map(({ name }) => name),
    ['input', 'state'],
  );
  const loaded = await load(file, { state: options.state });
  for (let frame = 0; frame < 5; frame++) {
    const input = { data: wave(576, Float32Array, frame / 5), shape: [1, 576] };
    assertResults(own.runSync({ input }), loaded.runSync({ input, sr: 16000 }), 1e-4);
  }
});

test('a loop of a known count is unrolled', async () => {
  const model = await loadCompiled(countingLoop(), { constants: { rounds: 7 } });
  assert.deepEqual([...model.runSync({ x: [2] }).y.data], [9]);
});

test("gathers by coordinates and running sums, which load leaves to CpuRef, give CpuRef's results", async () => {
  const shape = [2, 5, 3];
  const check = async (type, at, addLayer) => {
    const net = networkOf({ shape, type }, (net, x) =>
      addLayer(net, x, net.addInputLayer(1, { shape: at.shape, type: 'int64' }, 'at')),
    );
    const inputs = { x: [...wave(30, Int8Array, 100)], at };
    const model = await loadCompiled(net);
    assertResults(model.runSync(inputs), (await runtime.load(net, { backends: ['CpuRef'] })).runSync(inputs));
    return () => model.runSync({ ...inputs, at: at.data.with(0, 5) });
  };
  for (const [descriptor, lists, data] of [
    [{}, [3, 2], [1, -5, 0, 4, -1, 2]],
    [{ axis: 1 }, [2, 2, 2], [4, 2, 0, -3, -1, 1, 3, 0]],
    [{ indexing: 'alongAxis', axis: -2 }, [2, 2, 2], [4, 2, 0, -3, -1, 1, 3, 0]],
  ]) {
    const gather = (net, x, at) => net.addGatherNdLayer(descriptor, [x, at], 'pick');
    const runOutOfRange = await check('float32', { shape: lists, data }, gather);
    assert.throws(runOutOfRange, failure('invalid-input', "layer 'pick'", 'the index 5 is out of range'));
  }
  for (const [type, descriptor] of [
    ['int64', { axis: 1 }],
    ['int8', { axis: 1, reverse: true }],
    ['float32', { axis: -1, exclusive: true }],
    ['int32', { exclusive: true, reverse: true }],
  ]) {
    await check(type, { shape: [1], data: [0] }, (net, x) => net.addCumulativeLayer(descriptor, x));
  }
});

test('open dimensions take their sizes from the options, and a batch is 1', async () => {
  const file = networkOf({ shape: ['batch', 'length', -1] }, relu).serialize();
  const shapeWith = async (options) => (await compile(file, options)).outputs[0].shape;
  assert.deepEqual(await shapeWith({ inputShapes: { x: [2, 3, 4] } }), [2, 3, 4]);
  const named = networkOf({ shape: ['batch', 'length'] }, relu).serialize();
  assert.deepEqual((await compile(named, { dimensions: { length: 5 } })).inputs[0].shape, [1, 5]);
  for (const [options, ...parts] of [
    [{ dimensions: { length: 5 } }, "the input 'x' is float32 [?, ?, ?]", 'whole shape'],
    [{ inputShapes: { x: [2, 3] } }, "the input 'x' must be", '[2, 3]'],
    [{ inputShapes: { z: [1] } }, "no input 'z'"],
    [{ constants: { z: [1] } }, "no input 'z'"],
    [{ dimensions: { width: 1 } }, "no dimension 'width'"],
    [{ dimensions: { length: 1.5 } }, "'length' in the option 'dimensions' must be a whole number"],
    [{ inputShapes: 3 }, "the option 'inputShapes' must be an object"],
    [{ inputShapes: { x: [1, 1, 1] }, state: { x: 'z' } }, "'z', which is no output"],
    [{ shape: {} }, "no option 'shape'"],
  ]) {
    await assert.rejects(
      shapeWith(options),
      (error) => error instanceof WeftError && failure('invalid-argument', ...parts)(error),
    );
  }
});

test('what needs a runtime is refused with its name, and the advice to use load', async () => {
  const info = { shape: [1, 4] };
  const growing = networkOf({ shape: [1, 'n'] }, (net, x) => net.addConcatLayer({ axis: 1 }, [x, x]));
  for (const [source, part, options] of [
    [networkOf(info, (net, x) => net.addNonZeroLayer({}, x, 'found')), "'found' (NonZero) has a shape that depends"],
    [
      networkOf(info, (net, x) =>
        net.addFourierLayer(
          {},
          net.addCastLayer({ type: 'float64' }, net.addReshapeLayer({ shape: [1, 2, 2] }, x)),
          'wide',
        ),
      ),
      "'wide' (Fourier) has no kernel",
    ],
    [countingLoop(), "'loop' (Loop) has rounds"],
    [countingLoop(), "'loop' (Loop) has rounds", { constants: { rounds: 1e6 } }],
    [growing, "the state 'x' changes its shape", { dimensions: { n: 2 }, state: { x: 'y' } }],
    [unknownOperator(), "can't have custom operators"],
  ]) {
    await assert.rejects(compile(source.serialize?.() ?? source, options), failure('unsupported', part, 'with load'));
  }
});

test('values that load refuses are refused in the same words, and leave the state as it was', async () => {
  const net = runtime.createNetwork();
  const inputs = { at: [2], by: [2], isFine: [1], sum: [2] };
  const [at, by, isFine, sum] = Object.entries(inputs).map(([name, shape], i) =>
    net.addInputLayer(i, { shape, type: name === 'isFine' ? 'bool' : 'int64' }, name),
  );
  const picked = net.addGatherLayer({}, [BigInt64Array.of(10n, 20n, 30n), at], 'pick');
  const divided = net.addElementwiseBinaryLayer({ operation: 'div' }, [picked, by], 'divide');
  net.addAssertLayer({ message: 'it is not fine' }, isFine, 'check');
  const next = net.addElementwiseBinaryLayer({ operation: 'add' }, [divided, sum]);
  net.addOutputLayer(0, next, 'next');
  net.addOutputLayer(1, next, 'y');
  const state = { sum: 'next' };
  const [own, loaded] = [await loadCompiled(net, { state }), await runtime.load(net, { state })];

  const good = { at: [-3, 2], by: [2n ** 32n, 3], isFine: true };
  assertResults(own.runSync(good), loaded.runSync(good));
  for (const bad of [{ at: [0, 3] }, { at: [-4, 0] }, { at: [2n ** 32n, 0] }, { by: [1, 0] }, { isFine: false }]) {
    const { code, message } = await loaded.run({ ...good, ...bad }).catch((error) => error);
    assert.throws(() => own.runSync({ ...good, ...bad }), { code, message });
    assert.equal(code, 'invalid-input');
  }
  assert.deepEqual([...own.runSync(good).y.data], [0n, 20n]);
});
