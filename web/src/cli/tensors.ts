// Converting tensors, which the core does as networks of one layer.
import { type DataType, type Layer, type Network, type Runtime, type Tensor, createRuntime } from '../index.js';

export const isFloat = (type: DataType) => type.startsWith('float');

let starting: Promise<Runtime> | undefined;

async function apply(x: Tensor, addLayer: (net: Network, input: Layer) => Layer): Promise<Tensor> {
  const runtime = await (starting ??= createRuntime({ threads: 1 }));
  const net = runtime.createNetwork();
  net.addOutputLayer(0, addLayer(net, net.addInputLayer(0, { shape: x.shape, type: x.type }, 'x')), 'y');
  const model = await runtime.load(net);
  net.dispose();
  const { y } = model.runSync({ x });
  model.dispose();
  return y!;
}

export const reverseAxes = (tensor: Tensor) =>
  apply(tensor, (net, x) => net.addTransposeLayer({ permutation: [...tensor.shape.keys()].reverse() }, x));

export const cast = async (tensor: Tensor, type: DataType) =>
  tensor.type === type ? tensor : apply(tensor, (net, x) => net.addCastLayer({ type }, x));

/** NumPy makes float64 and int64 unless it is told otherwise, so those must serve. Nothing but a float's precision is lost. */
export async function convertTo(tensor: Tensor, type: DataType, what: string): Promise<Tensor> {
  if (tensor.type === type || isFloat(type)) return cast(tensor, type);
  if (isFloat(tensor.type)) throw new Error(`${what} is ${type}, but was given ${tensor.type}`);
  const converted = await cast(tensor, type);
  const lost = tensor.data.findIndex((value, i) => value != converted.data[i]); // eslint-disable-line eqeqeq -- Either may be a BigInt.
  if (lost >= 0) throw new Error(`${what} is ${type}, which can't hold ${tensor.data[lost]} (element ${lost})`);
  return converted;
}
