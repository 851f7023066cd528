import coreUrl from 'weftnn/core.wasm?url';
import { show } from './face-case.js';
import processorUrl from './processor.js?worker&url';

const context = new OfflineAudioContext(1, 128, 48_000);
await context.audioWorklet.addModule(processorUrl);
const processorOptions = {
  wasm: await WebAssembly.compileStreaming(fetch(coreUrl)),
  model: await (await fetch('face.tflite')).arrayBuffer(),
};
new AudioWorkletNode(context, 'model', { processorOptions }).port.onmessage = ({ data }) => show(data);
