// Rounding adds up from layer to layer, and a subtraction or a quantizer can blow it up. A layer that is given the very
// inputs that it had on the other backend has no such excuse.
import type { Inputs, Network, Tensor } from '../index.js';
import type { NamedTensor } from './dump.js';

/** Wider integers are exact, and are often shapes, which a layer may need to know at load. */
const isRounded = ({ type }: Tensor) => /^float|int(8|16)$/.test(type);

/** Makes each layer read the recorded tensors in place of those before it. Returns them as further inputs. */
export function cutBetweenLayers(network: Network, recorded: readonly NamedTensor[]): Inputs {
  // A name that comes again, as in a loop, doesn't tell which tensor is meant.
  const tensors = new Map<string, Tensor | undefined>();
  for (const { tensorName, tensor } of recorded) tensors.set(tensorName, tensors.has(tensorName) ? undefined : tensor);
  const { layers } = network;
  let bindingId = layers.reduce((most, layer) => {
    return layer.type === 'Input' || layer.type === 'Output'
      ? Math.max(most, Number(layer.descriptor.bindingId))
      : most;
  }, 0);
  const inputs: Record<string, Tensor> = {};
  for (const layer of layers.filter(({ type, isAuxiliary }) => type !== 'Input' && !isAuxiliary)) {
    for (const slot of layer.outputSlots) {
      const tensor = tensors.get(slot.name || (slot.index > 0 ? `${layer.name}:${slot.index}` : layer.name));
      if (!tensor || !isRounded(tensor)) continue;
      const name = `recorded tensor ${++bindingId}`;
      slot.moveConnectionsTo(network.addInputLayer(bindingId, tensor, name).outputSlot());
      network.addOutputLayer(bindingId, slot);
      inputs[name] = tensor;
    }
  }
  return inputs;
}
