import { closeSync, openSync, writeFileSync, writeSync } from 'node:fs';
import path from 'node:path';
import { externalPlace, fieldStart, message } from '../node/onnx-writer.mjs';

const TYPES = { Float32Array: 1, Uint8Array: 2 };
const GRAPH_KEY = 7 * 8 + 2;
const LENGTH_BYTES = 5;

/** Writes model.onnx a weight at a time, so that it can be large. Unless it is one file, `weights` lies beside it. */
export class ModelFile {
  #paths;
  #model;
  #weights;
  #lengthOffset;
  #graphBytes = 0;
  #weightBytes = 0;

  constructor(folder, isOneFile) {
    this.#paths = ['model.onnx', ...(isOneFile ? [] : ['weights'])].map((name) => path.join(folder, name));
    [this.#model, this.#weights] = this.#paths.map((file) => openSync(file, 'w'));
    const start = [...message([1, 8], [8, message([2, 17])], [8, message([1, 'com.microsoft'], [2, 1])]), GRAPH_KEY];
    this.#lengthOffset = start.length;
    writeFileSync(this.#model, Uint8Array.of(...start, ...new Uint8Array(LENGTH_BYTES)));
  }

  addPorts(inputs, output) {
    this.#addToGraph(message(...inputs.map((input) => [11, input]), [12, output]));
  }

  addNode(type, inputs, output, ...more) {
    this.#addToGraph(message([1, message(...inputs.map((name) => [1, name]), [2, output], [4, type], ...more)]));
  }

  addWeights(name, shape, data) {
    const fields = [...shape.map((size) => [1, size]), [2, TYPES[data.constructor.name]], [8, name]];
    if (this.#weights === undefined) {
      const start = [...message(...fields), ...fieldStart(9, data.byteLength)];
      this.#addToGraph([...fieldStart(5, start.length + data.byteLength), ...start]);
      this.#addToGraph(data.buffer);
    } else {
      const place = externalPlace({ location: 'weights', offset: this.#weightBytes, length: data.byteLength });
      this.#addToGraph(message([5, message(...fields, ...place)]));
      writeFileSync(this.#weights, data);
    }
    this.#weightBytes += data.byteLength;
  }

  close() {
    const digit = (_, i) => (Math.floor(this.#graphBytes / 128 ** i) % 128) + (i + 1 < LENGTH_BYTES ? 128 : 0);
    writeSync(this.#model, new Uint8Array(LENGTH_BYTES).map(digit), 0, LENGTH_BYTES, this.#lengthOffset);
    for (const file of [this.#model, this.#weights]) if (file !== undefined) closeSync(file);
    return { path: this.#paths[0], paths: this.#paths, weightBytes: this.#weightBytes };
  }

  #addToGraph(content) {
    const bytes = Buffer.from(content);
    writeFileSync(this.#model, bytes);
    this.#graphBytes += bytes.length;
  }
}
