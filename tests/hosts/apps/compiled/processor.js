/* global AudioWorkletProcessor, getV8Statistics, registerProcessor */
import { loadSync } from './denoiser/index.js';

const FRAMES_PER_ROUND = 500;

class Denoiser extends AudioWorkletProcessor {
  frames = 0;
  youngBytes = [];

  constructor({ processorOptions: { parts, allocates } }) {
    super();
    this.model = loadSync(parts);
    this.inputs = { noisy: undefined };
    this.options = allocates ? undefined : { outputs: { clean: undefined } };
    // A collection or a compilation may fall into some of the rounds, so this is their median.
    this.port.onmessage = () => {
      const rounds = this.youngBytes.slice(1).map((bytes, i) => Math.abs(bytes - this.youngBytes[i]));
      this.port.postMessage(rounds.sort((a, b) => a - b)[rounds.length >> 1] / FRAMES_PER_ROUND);
    };
  }

  process(inputs, outputs) {
    if (this.frames++ % FRAMES_PER_ROUND === 0) this.youngBytes.push(getV8Statistics().new_space_live_bytes);
    this.inputs.noisy = inputs[0][0];
    if (this.options) this.options.outputs.clean = outputs[0][0];
    this.model.runSync(this.inputs, this.options);
    return true;
  }
}

registerProcessor('denoiser', Denoiser);
