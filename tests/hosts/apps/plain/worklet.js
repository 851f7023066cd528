/* global AudioWorkletProcessor, registerProcessor */
import { runFaceModel } from './face-case.js';
import { createRuntime, load } from './node_modules/weftnn/dist/index.js';

class ModelProcessor extends AudioWorkletProcessor {
  constructor({ processorOptions }) {
    super();
    this.start(processorOptions).then(
      (reply) => this.port.postMessage(reply),
      ({ stack }) => this.port.postMessage({ error: stack }),
    );
  }

  async start({ wasm, model }) {
    const runtime = await createRuntime({ wasm });
    const net = runtime.createNetwork();
    const input = net.addInputLayer(0, { shape: [128] }, 'x');
    net.addOutputLayer(0, net.addActivationLayer({ function: 'linear', alpha: 2, beta: 0.25 }, input, 'größe 音'), 'y');
    this.gain = await runtime.load(net);
    const { layers } = await this.gain.profile({ x: new Float32Array(128) });
    return {
      ...(await runFaceModel(load, model, { wasm })),
      profiled: layers.map(({ name }) => name),
      withoutCore: await runFaceModel(load, model),
      globals: ['fetch', 'setTimeout', 'TextDecoder'].filter((name) => name in globalThis),
    };
  }

  process(_, [[samples]]) {
    this.gain?.runSync({ x: samples.fill(0.125) }, { outputs: { y: samples } });
    return true;
  }
}

registerProcessor('model', ModelProcessor);
