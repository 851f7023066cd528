// What a program does with a network besides running it, on a stack of convolutions.
import { createRuntime } from '/dist/index.js';

const SHAPE = [1, 28, 28, 32];

/** Noise with which the values keep their size from layer to layer. Any that overflow must be computed twice. */
function filled(...shape) {
  let state = 1;
  const next = () => ((state = (state * 48271) % 0x7fffffff) / 0x7fffffff - 0.5) * 0.284;
  return { shape, data: new Float32Array(shape.reduce((a, b) => a * b)).map(next) };
}

/** The least of a few tries, in milliseconds. */
async function fastest(action, repeats = 1) {
  let least = Infinity;
  for (let round = 0; round < 7; round++) {
    const start = performance.now();
    for (let i = 0; i < repeats; i++) await action();
    least = Math.min(least, (performance.now() - start) / repeats);
  }
  return least;
}

export async function timeLifecycle(convolutions) {
  const runtime = await createRuntime({ threads: 1 });
  const weights = filled(32, 3, 3, 32);
  const build = () => {
    const network = runtime.createNetwork();
    let x = network.addInputLayer(0, { shape: SHAPE }, 'x');
    for (let i = 0; i < convolutions; i++) {
      x = network.addActivationLayer(
        { function: 'relu' },
        network.addConvolutionLayer({ padding: 'same' }, [x, weights]),
      );
    }
    network.addOutputLayer(0, x, 'y');
    return network;
  };
  const network = build();
  const bytes = network.serialize();
  const inputs = { x: filled(...SHAPE) };
  const [model, watched] = [await runtime.load(network), await runtime.load(network, { debug: true })];
  watched.registerDebugCallback(() => undefined);
  const times = {
    Build: await fastest(() => build().dispose()),
    Serialize: await fastest(() => network.serialize()),
    Load: await fastest(async () => (await runtime.load(bytes)).dispose()),
    Run: await fastest(() => model.run(inputs), 3),
    'Debug run': await fastest(() => watched.run(inputs), 3),
  };
  runtime.dispose();
  return times;
}
