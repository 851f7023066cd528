import { createRuntime, load } from 'weftnn';
import wasm from 'weftnn/core.wasm';
import { runFaceModel } from './face-case.js';
import model from './face.tflite';

// This host may let a worker compile while it starts, and then no more.
const early = await createRuntime({ wasm });

export default {
  async test() {
    const outcomes = {
      withCore: await runFaceModel(load, model, { wasm }),
      onEarlyRuntime: await runFaceModel((source) => early.load(source), model),
      withoutCore: await runFaceModel(load, model),
    };
    console.log(JSON.stringify(outcomes));
  },
};
