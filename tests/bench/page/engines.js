// Each engine takes a model's bytes and a count of threads, and gives `run`, from input arrays to output arrays by name,
// and `dispose`. All go through the public API.

import { files } from './files.js';

// Plain loops, since `Object.fromEntries` takes as long as a small model does.
function dataByName(tensors) {
  const arrays = {};
  for (const name in tensors) arrays[name] = tensors[name].data;
  return arrays;
}

function byName(items, convert) {
  const converted = {};
  for (const item of items) converted[item.name] = convert(item);
  return converted;
}

const addScript = (src) =>
  new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement('script'), { src, onload, onerror }));
  });

let liteRt;

export const engines = {
  async weftnn(bytes, threads) {
    const { load } = await files.import('/dist/index.js');
    const model = await load(bytes, { threads });
    const feed = (inputs) => byName(inputs, ({ data, shape }) => ({ data, shape }));
    const run = async (inputs) => dataByName(await model.run(feed(inputs)));
    return { run, runSync: (inputs) => dataByName(model.runSync(feed(inputs))), dispose: () => model.dispose() };
  },

  async 'onnxruntime-web'(bytes, threads) {
    const { InferenceSession, Tensor, env } = await files.import('/peers/onnxruntime-web/dist/ort.wasm.min.mjs');
    env.wasm.numThreads = threads;
    const session = await InferenceSession.create(bytes, { logSeverityLevel: 3 });
    const toTensor = ({ type, data, shape }) => new Tensor(type, data, shape);
    const run = async (inputs) => dataByName(await session.run(byName(inputs, toTensor)));
    return { run, dispose: () => session.release() };
  },

  async 'LiteRT.js'(bytes, threads) {
    const { Tensor, loadAndCompile, loadLiteRt } = await files.import('/peers/@litertjs/core/dist/index.js');
    await (liteRt ??= loadLiteRt('/peers/@litertjs/core/wasm/', { threads: threads > 1 }));
    const model = await loadAndCompile(bytes, { accelerator: 'wasm', cpuOptions: { numThreads: threads } });
    const details = model.getOutputDetails();
    const run = async (inputs) => {
      const given = inputs.map(({ data, shape }) => new Tensor(data, shape));
      const got = await model.run(given);
      const outputs = Object.fromEntries(details.map(({ name }, i) => [name, got[i].toTypedArray()]));
      for (const tensor of [...given, ...got]) tensor.delete();
      return outputs;
    };
    return { run, dispose: () => model.delete() };
  },

  // Its tensors would add a slow conversion, so this uses the interpreter's own buffers.
  async 'tfjs-tflite'(bytes, threads) {
    for (const part of globalThis.tflite ? [] : ['core', 'backend-cpu', 'tflite']) {
      await addScript(`/peers/@tensorflow/tfjs-${part}/dist/tf-${part}.min.js`);
    }
    globalThis.tflite.setWasmPath('/peers/@tensorflow/tfjs-tflite/wasm/');
    const { modelRunner } = await globalThis.tflite.loadTFLiteModel(bytes.buffer, { numThreads: threads });
    const [places, results] = [modelRunner.getInputs(), modelRunner.getOutputs()];
    const run = async (inputs) => {
      for (const [i, { data }] of inputs.entries()) places[i].data().set(data);
      if (!modelRunner.infer()) throw new Error('The run failed');
      return byName(results, (result) => result.data().slice());
    };
    return { run, dispose: () => modelRunner.cleanUp() };
  },
};
