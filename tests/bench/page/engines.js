// Each engine takes a model's bytes, and gives a function from input arrays to output arrays by name: on one thread,
// through its public API.

const dataByName = (tensors) => Object.fromEntries(Object.entries(tensors).map(([name, { data }]) => [name, data]));
const byName = (inputs, toTensor) => Object.fromEntries(inputs.map((input) => [input.name, toTensor(input)]));

export const engines = {
  async weftnn(bytes) {
    const { load } = await import('/dist/index.js');
    const model = await load(bytes, { threads: 1 });
    return async (inputs) => dataByName(await model.run(byName(inputs, ({ data, shape }) => ({ data, shape }))));
  },

  async 'onnxruntime-web'(bytes) {
    const { InferenceSession, Tensor, env } = await import('/peers/onnxruntime-web/dist/ort.wasm.min.mjs');
    env.wasm.numThreads = 1;
    const session = await InferenceSession.create(bytes, { logSeverityLevel: 3 });
    const toTensor = ({ type, data, shape }) => new Tensor(type, data, shape);
    return async (inputs) => dataByName(await session.run(byName(inputs, toTensor)));
  },

  async 'LiteRT.js'(bytes) {
    const { Tensor, loadAndCompile, loadLiteRt } = await import('/peers/@litertjs/core/dist/index.js');
    await loadLiteRt('/peers/@litertjs/core/wasm/', { threads: false });
    const model = await loadAndCompile(bytes, { accelerator: 'wasm', cpuOptions: { numThreads: 1 } });
    const details = model.getOutputDetails();
    return async (inputs) => {
      const given = inputs.map(({ data, shape }) => new Tensor(data, shape));
      const got = await model.run(given);
      const outputs = Object.fromEntries(details.map(({ name }, i) => [name, got[i].toTypedArray()]));
      for (const tensor of [...given, ...got]) tensor.delete();
      return outputs;
    };
  },
};
