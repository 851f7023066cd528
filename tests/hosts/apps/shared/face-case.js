/** Runs BlazeFace on a fixed pattern, in any host, and returns a few values from across each output. */
async function run(load, source, options) {
  const model = await load(source, options);
  const input = Float32Array.from({ length: 128 * 128 * 3 }, (_, i) => (i % 251) / 125 - 1);
  const { regressors, classificators } = await model.run({ input });
  const every = (step, { data }) => [...data].filter((_, i) => i % step === 0);
  const { backends, threads, threadsReason } = model;
  model.dispose();
  return { backends, threads, threadsReason, values: [...every(3001, regressors), ...every(201, classificators)] };
}

export const runFaceModel = (load, source, options) =>
  run(load, source, options).catch(({ code, message }) => ({ error: { code, message } }));

/** Between them, these need every file of the package, and the import of a URL that only the running app knows. */
export async function runEveryWay(load, source) {
  const customOperators = 'data:text/javascript,export default {}';
  return {
    alone: await runFaceModel(load, source, { threads: 1 }),
    onThreads: await runFaceModel(load, source, { threads: 2 }),
    inWorker: await runFaceModel(load, source, { threads: 2, worker: true, customOperators }),
  };
}

/** Runs a model of one layer, in the page and in a worker. */
async function runSmallModel(load, source, options, x) {
  const runWith = async (worker) => {
    const model = await load(source, { ...options, threads: 1, worker });
    const { y } = await model.run({ x });
    model.dispose();
    return [...y.data];
  };
  return Promise.all([false, true].map((worker) => runWith(worker).catch(({ message }) => message)));
}

export const runInPage = async (load, folder, compiledFace) => ({
  ...(await runEveryWay(load, `${folder}face.tflite`)),
  // These two fail unless they find gpu.wasm and operators.wasm.
  onGpu: await runSmallModel(load, `${folder}relu.weft`, { backends: ['GpuAcc'] }, [-1, 2]),
  rare: await runSmallModel(load, `${folder}rare.onnx`, {}, [0, 1]),
  compiled: await runFaceModel(compiledFace.load),
});

/** Scripts that a test injects would be exempt from the page's Content Security Policy, so the page tells it. */
export function show(outcome) {
  const output = document.createElement('output');
  output.textContent = JSON.stringify(outcome);
  document.body.append(output);
}
