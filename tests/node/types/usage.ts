// Only type-checked, as a user's program would be.
import {
  type CustomOperator,
  type Layer,
  type Model,
  type Results,
  type Tensor,
  WeftError,
  createRuntime,
  load,
} from 'weftnn';

const runtime = await createRuntime();
const net = runtime.createNetwork();
let last: Layer = net.addInputLayer(0, { shape: ['batch', 4] }, 'x');
last = net.addActivationLayer({ function: 'relu' }, last, 'relu');
last = net.addElementwiseBinaryLayer({ operation: 'mul' }, [last, Float32Array.of(2)]);
net.addOutputLayer(0, last.outputSlot(0), 'y');

// @ts-expect-error There is no such function.
net.addActivationLayer({ function: 'ReLu' });
// @ts-expect-error There is no such field.
net.addSoftmaxLayer({ axes: [1] });
// @ts-expect-error An output connects to an input.
last.outputSlot(0).connect(last.outputSlot(0));

export const functions = net.layers.flatMap((layer) => (layer.type === 'Activation' ? layer.descriptor.function : []));

const Copy: CustomOperator = { infer: (inputs) => inputs, compute: (inputs) => inputs };
const model = await load(new Blob([net.serialize()]), { debug: ['relu'], customOperators: { Copy } });
export const seen: Tensor[] = [];
model.registerDebugCallback(({ tensor }) => seen.push(tensor));
const { y } = await model.run({ x: new Float32Array(4) });
export const scores: Float32Array | undefined = y.type === 'float32' ? y.data : undefined;
export const again = model.runSync({ x: y });
export const wasAborted = (error: unknown) => error instanceof WeftError && error.code === 'aborted';

declare const sound: AudioBuffer;
if (y.type === 'float32') sound.copyToChannel(y.data, 0);
export const loose: Results = await model.run({ x: y });

interface Denoiser {
  inputs: { frame: 'float32'; cache?: 'float32' };
  outputs: { clean: 'float32'; count: 'int64' };
}
{
  using typed = await load<Denoiser>('denoiser.onnx');
  const results = await typed.run({ frame: sound.getChannelData(0) });
  sound.copyToChannel(results.clean.data, results.clean.data[0] * 2);
  BigInt.asIntN(8, results.count.data[0]);
  // @ts-expect-error There is no such output.
  void results.claen;
  // @ts-expect-error There is no such input.
  typed.runSync({ frame: [0], fram: [0] });
  // @ts-expect-error An input is missing.
  typed.runSync({});
  // @ts-expect-error There is no such output.
  typed.runSync({ frame: [0] }, { keep: ['claen'] });
  using kept = typed.runSync({ frame: [0] }, { keep: ['clean'] }).clean;
  // @ts-expect-error A handle has no data.
  void kept.data;
  const untyped: Model = typed;
  await model.findDifference({ x: y }, untyped);
  using second = await createRuntime();
  using network = second.createNetwork();
  second.unload(await second.load<Denoiser>(network));
}

declare const device: GPUDevice;
{
  using onGpu = await load<Denoiser>('denoiser.onnx', { backends: 'auto', gpu: device });
  const buffer = (onGpu.gpu ?? device).createBuffer({ size: 4, usage: 0 });
  const { clean, count } = await onGpu.run({ frame: { data: buffer, shape: [1] } }, { outputs: { clean: buffer } });
  clean.data.destroy();
  BigInt.asIntN(8, count.data[0]);
  await (await onGpu.run({ frame: buffer }, { keep: ['clean'] })).clean.copyTo(buffer);
  // @ts-expect-error Only 'auto' may stand in for the list.
  await load('denoiser.onnx', { backends: 'GpuAcc' });
}
