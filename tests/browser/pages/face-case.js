/** Runs BlazeFace on a fixed pattern, in any host, and returns a few values from across each output. */
export async function runFaceModel(load, source, options) {
  const model = await load(source, options);
  const input = Float32Array.from({ length: 128 * 128 * 3 }, (_, i) => (i % 251) / 125 - 1);
  const { regressors, classificators } = await model.run({ input });
  const every = (step, { data }) => [...data].filter((_, i) => i % step === 0);
  const { backends, threads, threadsReason } = model;
  model.dispose();
  return { backends, threads, threadsReason, values: [...every(3001, regressors), ...every(201, classificators)] };
}
