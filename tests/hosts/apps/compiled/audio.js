import { fetchParts } from './denoiser/index.js';
import { show } from './face-case.js';

const FRAMES = 6000;

async function render(allocates) {
  const context = new OfflineAudioContext(1, 128 * FRAMES, 48_000);
  await context.audioWorklet.addModule('processor.js');
  const processorOptions = { parts: await fetchParts(), allocates };
  const node = new AudioWorkletNode(context, 'denoiser', { processorOptions });
  const source = new ConstantSourceNode(context, { offset: 0.25 });
  source.connect(node).connect(context.destination);
  source.start();
  const samples = (await context.startRendering()).getChannelData(0);
  node.port.postMessage('report');
  const { data: bytesPerFrame } = await new Promise((resolve) => (node.port.onmessage = resolve));
  return { bytesPerFrame, start: [...samples.subarray(0, 3 * 128)] };
}

show({ filling: await render(false), allocating: await render(true) });
