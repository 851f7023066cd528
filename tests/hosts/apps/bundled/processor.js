/* global AudioWorkletProcessor, registerProcessor */
import { load } from 'weftnn';
import { runFaceModel } from './face-case.js';

class ModelProcessor extends AudioWorkletProcessor {
  constructor({ processorOptions: { wasm, model } }) {
    super();
    runFaceModel(load, model, { wasm }).then((outcome) => this.port.postMessage(outcome));
  }

  process() {
    return true;
  }
}

registerProcessor('model', ModelProcessor);
