import { show } from './face-case.js';
import { runHere, settings } from './run-here.js';

const replyOf = (port) =>
  new Promise((resolve) => {
    port.onmessage = ({ data }) => resolve(data);
    port.onerror = ({ message }) => resolve({ error: { message } });
  });

const hosts = {
  page: runHere,

  worker: () => replyOf(new Worker(`worker.js${location.search}`, { type: 'module' })),

  async worklet() {
    const context = new OfflineAudioContext(1, 128, 48_000);
    await context.audioWorklet.addModule('worklet.js');
    const processorOptions = {
      wasm: await WebAssembly.compileStreaming(fetch('node_modules/weftnn/dist/core.wasm')),
      model: await (await fetch('public/face.tflite')).arrayBuffer(),
    };
    const node = new AudioWorkletNode(context, 'model', { processorOptions });
    node.connect(context.destination);
    const reply = await replyOf(node.port);
    return { ...reply, sample: (await context.startRendering()).getChannelData(0)[127] };
  },
};

show(await hosts[settings.host]());
