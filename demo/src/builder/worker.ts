import { type Layer, type Tensor, createRuntime } from 'weftnn';
import { messageOf } from '../shared/task.js';
import { serve } from '../shared/workers.js';
import { type Call, type Design, callOf, inputOf } from './design.js';
import { sourceCodeOf } from './source-code.js';

export interface Outcome {
  /** The input's and then each step's, as far as the network holds together. */
  tensors: Tensor[];
  /** Why the one after those failed. */
  error?: string;
  /** Of the steps that work. */
  code?: string;
  file?: Uint8Array<ArrayBuffer>;
}

const starting = createRuntime({ threads: 1 });

async function evaluate(design: Design): Promise<Outcome> {
  const runtime = await starting;
  const net = runtime.createNetwork();
  const calls: Call[] = [];
  const layers: Layer[] = [];
  let input, error;
  try {
    input = inputOf(design);
    layers.push(net.addInputLayer(0, { shape: input.shape }, 'Input'));
    for (const step of design.steps) {
      const call = callOf(step, design);
      const layer = net.addLayer(
        call.type,
        call.descriptor,
        [layers.at(-1), ...(call.constant ? [call.constant] : [])],
        call.name,
      );
      // Inferring its shape throws if it doesn't fit.
      void layer.outputSlot(0).tensorInfo;
      calls.push(call);
      layers.push(layer);
    }
  } catch (thrown) {
    error = messageOf(thrown);
    for (const layer of net.layers.filter(({ guid }) => guid > layers.at(-1)!.guid)) net.removeLayer(layer);
  }
  if (!input) return { tensors: [], error };

  net.addOutputLayer(0, layers.at(-1), 'Output');
  const model = await runtime.load(net, { debug: true });
  const events = await model.recordTensors({ Input: input.data });
  const tensors = layers.map(({ guid }) => events.find(({ layerGuid }) => layerGuid === guid)!.tensor);
  const file = net.serialize();
  model.dispose();
  net.dispose();
  return { tensors, error, code: sourceCodeOf(input, calls), file };
}

const evaluator = { evaluate };
export type Evaluator = typeof evaluator;
serve(evaluator);
