import type { Layer, Network, Runtime, Tensor } from 'weftnn';
import { messageOf } from '../shared/errors.js';
import { writeNpy } from '../shared/npy.js';
import { startRuntime } from '../shared/runtime.js';
import { serve } from '../shared/workers.js';
import { type Call, type Constant, type Design, callOf, inputOf } from './design.js';
import { sourceCodeOf } from './source-code.js';

export interface Outcome {
  /** The input's and then each step's, as far as the network holds together. */
  tensors: Tensor[];
  /** Why the one after those failed. */
  error?: string;
  /** Only if every step works, so that none is left out. The files are the network and its input. */
  whole?: { code: string; files: [File, File] };
}

let starting: Promise<Runtime> | undefined;

/** Adds the steps up to the first that doesn't fit. */
function addSteps(net: Network, input: Constant, { steps }: Design) {
  const layers: Layer[] = [net.addInputLayer(0, { shape: input.shape }, 'Input')];
  const calls: Call[] = [];
  let shape = input.shape;
  try {
    for (const step of steps) {
      const call = callOf(step, shape);
      const producers = [layers.at(-1), ...(call.constant ? [call.constant] : [])];
      const layer = net.addLayer(call.type, call.descriptor, producers, call.name);
      // Inferring its shape throws if it doesn't fit.
      shape = layer.outputSlot(0).tensorInfo.shape as number[];
      calls.push(call);
      layers.push(layer);
    }
    return { layers, calls };
  } catch (error) {
    for (const layer of net.layers.filter(({ guid }) => guid > layers.at(-1)!.guid)) net.removeLayer(layer);
    return { layers, calls, error: messageOf(error) };
  }
}

async function evaluate(design: Design): Promise<Outcome> {
  let input;
  try {
    input = inputOf(design);
  } catch (error) {
    return { tensors: [], error: messageOf(error) };
  }
  const runtime = await (starting ??= startRuntime({ threads: 1 }));
  const net = runtime.createNetwork();
  const { layers, calls, error } = addSteps(net, input, design);
  net.addOutputLayer(0, layers.at(-1), 'Output');
  const model = await runtime.load(net, { debug: true });
  const events = await model.recordTensors({ Input: input.data });
  const tensors = layers.map(({ guid }) => events.find(({ layerGuid }) => layerGuid === guid)!.tensor);
  const saved = new File([net.serialize()], 'network.weft');
  model.dispose();
  net.dispose();
  if (error) return { tensors, error };
  const files: [File, File] = [saved, new File([writeNpy(tensors[0]!)], 'Input.npy')];
  return { tensors, whole: { code: sourceCodeOf(input, calls), files } };
}

const evaluator = { evaluate };
export type Evaluator = typeof evaluator;
serve(evaluator);
