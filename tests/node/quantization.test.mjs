import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createRuntime, dequantize, quantize } from 'weftnn';
import { assertWithinSteps, checkAll, decode, readCases, toTensors } from './onnx-support.mjs';
import { allowRelaxedSimd, failure } from './support.mjs';

allowRelaxedSimd();
const runtime = await createRuntime();

const suites = {
  'ai-edge-litert': readCases('../tflite/quantized.py', ['ai-edge-litert==2.4.1']),
  onnxruntime: readCases('quantized.py'),
};
const plainRuntime = await createRuntime({ relaxedSimd: false });

async function withModel(source, options, use, host = runtime) {
  const model = await host.load(typeof source === 'string' ? decode(source) : source, options);
  try {
    return await use(model);
  } finally {
    model.dispose();
  }
}

const resultsOf = (each, options, host) =>
  withModel(each.model, options, (model) => model.runSync(toTensors(each.runs[0].inputs)), host);

for (const [peer, all] of Object.entries(suites)) {
  const valid = all.filter(({ runs }) => runs.length > 0);

  for (const options of [{}, { debug: true }]) {
    test(`each layer is within a step of ${peer}'s${options.debug ? ', with every tensor watched' : ''}`, async () => {
      assert.ok(valid.length > 100);
      await checkAll(valid, async (each) => {
        const results = await resultsOf(each, options);
        for (const [name, expected] of Object.entries(toTensors(each.runs[0].outputs))) {
          assertWithinSteps(results[name], expected, each.steps ?? 1, name);
        }
      });
    });
  }

  test(`the 8-bit cases of ${peer} give the same bits on each backend and kind of SIMD`, async () => {
    await checkAll(
      valid.filter(({ exact }) => exact),
      async (each) => {
        const reference = await resultsOf(each, { backends: ['CpuRef'] });
        assert.deepEqual(await resultsOf(each), reference);
        assert.deepEqual(await resultsOf(each, {}, plainRuntime), reference);
      },
    );
  });

  test(`the 8-bit products of ${peer} have integer sums`, async () => {
    const hasIntegerKernel = ({ exact, product }) => exact && product && !/DEPTHWISE|TRANSPOSE/.test(product);
    await checkAll(valid.filter(hasIntegerKernel), (each) =>
      withModel(each.model, {}, (model) => {
        const product = model.toJSON().layers.find(({ type }) => type === 'Convolution' || type === 'MatMul');
        assert.equal(product.outputs[0].type, 'int32');
      }),
    );
  });

  test(`bad scales, zero points and sparse indices are refused by name, in the format of ${peer}`, async () => {
    const invalid = all.filter(({ words }) => words);
    assert.ok(invalid.length > 10);
    await checkAll(invalid, ({ model, words }) =>
      assert.rejects(runtime.load(decode(model)), failure('invalid-model', ...words)),
    );
  });
}

const chain = suites['ai-edge-litert'].find(({ name }) => name === 'a chain of operators');
const eighths = { scales: [0.125], zeroPoints: [-3], axis: 0 };

test('outputs and debug tensors show their scale and zero point, also from .weft', async () => {
  const saved = (await runtime.parse(decode(chain.model))).serialize();
  for (const source of [chain.model, saved]) {
    await withModel(source, {}, ({ inputs, outputs }) => {
      assert.equal(inputs[0].quantization, undefined);
      assert.deepEqual(outputs[0].quantization, eighths);
    });
    await withModel(source, { debug: ['q'] }, async (model) => {
      const inputs = toTensors(chain.runs[0].inputs);
      const [{ tensor }] = await model.recordTensors(inputs);
      assert.deepEqual([tensor.type, tensor.quantization], ['int8', eighths]);
      assert.deepEqual(dequantize(tensor), inputs.x);
    });
  }
});

test('the inputs and outputs of a QDQ model show theirs', async () => {
  await withModel(suites.onnxruntime[0].model, {}, ({ inputs, outputs }) => {
    assert.deepEqual(inputs[0].quantization.zeroPoints, [121]);
    assert.equal(Math.fround(inputs[0].quantization.scales[0]), Math.fround(0.02));
    assert.deepEqual(outputs[0].quantization.zeroPoints, [131]);
  });
});

test('moves between quantized layers need no conversions', async () => {
  await withModel(chain.model, {}, (model) => {
    const types = model.toJSON().layers.map(({ type }) => type);
    assert.ok(!types.includes('Pad'));
    // One at each end, and one after the convolution.
    assert.equal(types.filter((type) => type === 'Quantize').length, 3);
  });
});

test('quantize rounds halves to even and clamps, and dequantize undoes it', async () => {
  const quantization = { scales: [0.5, 2], zeroPoints: [10, 250], axis: 0 };
  const networkOf = (info) => {
    const net = runtime.createNetwork();
    net.addOutputLayer(0, net.addInputLayer(0, info, 'x'), 'y');
    return net;
  };
  await withModel(networkOf({ shape: [2, 4], type: 'uint8', quantization }), {}, (model) => {
    const x = quantize([0.25, 0.75, -9, NaN, -1, 3, 100, -5], model.inputs[0]);
    assert.deepEqual(x.data, Uint8Array.of(10, 12, 0, 0, 250, 252, 255, 248));
    const { data } = dequantize(model.runSync({ x }).y, model.outputs[0]);
    assert.deepEqual(data, Float32Array.of(0, 1, -5, -5, 0, 4, 10, -4));
  });
  assert.throws(() => quantize([1], { shape: [1], type: 'int8' }), failure('invalid-argument', 'quantization'));
  const negative = { ...quantization, scales: [1, -1] };
  assert.throws(() => networkOf({ shape: [2], type: 'uint8', quantization: negative }), /scale -1/);
});
