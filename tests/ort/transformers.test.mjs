// Unmodified transformers.js, on onnxruntime-web and with the alias.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { after, test } from 'node:test';
import * as weftOrt from 'weftnn/ort';
import { runPython } from '../../wasm/toolchain/packages.mjs';
import { launchChromium, openPage } from '../browser/chromium.mjs';
import { SWIFTSHADER_FLAGS } from '../gpu/swiftshader.mjs';
import { temporaryFolder } from '../node/support.mjs';
import { MINILM, RUNTIMES, modelFolder, modules, serveApp } from './site.mjs';

const TEXTS = ['The cat sat on the mat.', 'A kitten is resting on a rug, in the afternoon sun, and will not be moved.'];

const folders = {
  models: modelFolder(),
  made: temporaryFolder({ after }),
  gpu: path.join(import.meta.dirname, '../gpu'),
};
runPython(
  ['onnx==1.21.0', 'onnxruntime==1.32.0', 'numpy==2.4.6'],
  [path.join(import.meta.dirname, 'decoder.py'), path.join(folders.made, 'decoder')],
);
const browser = await launchChromium(SWIFTSHADER_FLAGS);
after(() => browser.close());
const requests = [];
const [ours, theirs] = await Promise.all(
  RUNTIMES.map(async (runtime) => {
    const record = (url) => runtime === 'weftnn' && requests.push(url);
    return openPage(browser, await serveApp('transformers', runtime, folders, {}, record));
  }),
);
const onBoth = (...args) => Promise.all([ours, theirs].map(({ page }) => page.evaluate(...args)));

const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const cosine = (a, b) => dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b));

async function embed([model, options, texts]) {
  const extract = await globalThis.transformers.pipeline('feature-extraction', model, options);
  const embeddings = await extract(texts, { pooling: 'mean', normalize: true });
  await extract.dispose();
  return embeddings.tolist();
}

function assertEmbeddings(t, actual, expected, least) {
  assert.deepEqual(
    actual.map(({ length }) => length),
    [384, 384],
  );
  const cosines = actual.map((row, i) => cosine(row, expected[i]));
  t.diagnostic(`cosines: ${cosines.join(', ')}`);
  assert.ok(Math.min(...cosines) > least, `${cosines}`);
}

test('embeddings match in the default 8-bit form', async (t) => {
  assertEmbeddings(t, ...(await onBoth(embed, [MINILM, {}, TEXTS])), 0.99);
  assert.ok(requests.some((url) => url.endsWith('model_quantized.onnx')));
});

test('embeddings match in float, and in Node too', async (t) => {
  const [actual, expected] = await onBoth(embed, [MINILM, { dtype: 'fp32' }, TEXTS]);
  assertEmbeddings(t, actual, expected, 0.999);

  globalThis[Symbol.for('onnxruntime')] = weftOrt;
  globalThis.transformers = createRequire(modules)('@huggingface/transformers');
  Object.assign(globalThis.transformers.env, { allowRemoteModels: false, localModelPath: folders.models });
  assertEmbeddings(t, await embed([MINILM, { dtype: 'fp32', device: 'auto' }, TEXTS]), expected, 0.999);
});

test('the small models that transformers.js builds give the same results', async () => {
  // Nothing that it exports calls this one.
  const registry = readFileSync(path.join(modules, '@huggingface/transformers/src/ops/registry.js'), 'utf8');
  const stftBytes = JSON.parse(`[${/_stft = wrap\(\s*\[([^\]]*\d)/.exec(registry)[1]}]`);
  const [actual, expected] = await onBoth(async (stftBytes) => {
    const { Tensor, interpolate_4d, matmul, rfft, slice, topk } = globalThis.transformers;
    const wave = (...dims) =>
      new Tensor(
        'float32',
        Float32Array.from({ length: dims.reduce((a, b) => a * b) }, (_, i) => Math.sin(i * i)),
        dims,
      );
    const scalar = (value) => new Tensor('int64', [BigInt(value)], []);
    const results = [];
    for (const mode of ['nearest', 'bilinear', 'bicubic']) {
      for (const size of [
        [7, 9],
        [3, 2],
      ])
        results.push(await interpolate_4d(wave(1, 2, 4, 5), { mode, size }));
    }
    results.push(await matmul(wave(3, 4), wave(4, 5)), await matmul(wave(2, 3, 4), wave(4)));
    results.push(await rfft(wave(3, 16), scalar(-1)), await rfft(wave(6, 5), scalar(0)));
    results.push(...(await topk(wave(2, 30), 4)), ...(await topk(wave(7), null)));
    results.push(await slice(wave(3, 4, 5), [1, 4], [3, 0], [0, 2], [1, -2]), await slice(wave(6), [2], [2], [0]));
    const stft = await globalThis.ort.InferenceSession.create(Uint8Array.from(stftBytes));
    const feeds = Object.entries({ s: wave(1, 64, 1), j: scalar(8), w: wave(16), l: scalar(16) });
    results.push((await stft.run(Object.fromEntries(feeds.map(([name, { ort_tensor }]) => [name, ort_tensor])))).o);
    return results.map(({ type, dims, data }) => ({ info: `${type} ${dims}`, data: Array.from(data, Number) }));
  }, stftBytes);
  assert.equal(expected.length, 17);
  for (const [i, { info, data }] of expected.entries()) {
    assert.equal(actual[i].info, info);
    assert.ok(
      data.every((value, k) => Math.abs(value - actual[i].data[k]) < 1e-4),
      `result ${i}, ${info}`,
    );
  }
});

async function generate(device) {
  const { AutoModelForCausalLM, Tensor, env, ones_like } = globalThis.transformers;
  env.localModelPath = '/made/';
  const options = { device, dtype: 'fp32', use_external_data_format: true };
  const model = await AutoModelForCausalLM.from_pretrained('decoder', options);
  const input_ids = new Tensor('int64', [3n, 1n, 4n], [1, 3]);
  const tokens = await model.generate({ input_ids, attention_mask: ones_like(input_ids), max_new_tokens: 12 });
  await model.dispose();
  return { tokens: Array.from(tokens.data, Number), inputs: model.sessions.model.inputMetadata };
}

test('a decoder with external data starts from empty caches, and generates the same tokens', async () => {
  const [actual, expected] = await onBoth(generate);
  assert.ok(expected.tokens.length === 15 && new Set(expected.tokens).size > 5, `${expected.tokens}`);
  assert.deepEqual(actual, expected);
});

test("with the alias, nothing is logged, and none of onnxruntime's files is fetched", () => {
  assert.deepEqual(ours.messages, []);
  assert.deepEqual(
    requests.filter((url) => /\.wasm$|^\/onnxruntime/.test(url)),
    ['/core.wasm'],
  );
});

test("with device: 'webgpu', the decoder generates the same tokens, and reads back only its logits", async () => {
  await ours.page.evaluate(async () => {
    const spy = (await import('/gpu/spy.mjs')).installSpy(() => undefined);
    const { InferenceSession, env } = globalThis.ort;
    // The model is so small that the CPU would get it.
    env.weftnn.backends = ['GpuAcc'];
    const { create } = InferenceSession;
    Object.assign(globalThis, { spy, steps: [] });
    InferenceSession.create = async (...args) => {
      const session = await create(...args);
      const { run } = session;
      session.run = async (feeds) => {
        let results;
        const counts = await spy.count(async () => (results = await run(feeds)));
        globalThis.steps.push({ ...counts, location: results['present.0.key'].location });
        return results;
      };
      return session;
    };
  });
  assert.deepEqual(await ours.page.evaluate(generate, 'webgpu'), await theirs.page.evaluate(generate));
  const [steps, live] = await ours.page.evaluate(() => [globalThis.steps, globalThis.spy.live()]);
  assert.equal(steps.length, 12);
  for (const { location, submits, readbacks, readBytes, dispatches } of steps.slice(2)) {
    assert.deepEqual([location, submits, readbacks], ['gpu-buffer', 1, 1]);
    assert.ok(dispatches > 0 && readBytes <= 256, `${readBytes} bytes were read, for 50 logits`);
  }
  assert.deepEqual([live.buffers, ours.messages], [0, []]);
});
