// Runs of a model that was loaded with `debug`.
import type { DebugEvent, Inputs, Model, Tensor } from 'weftnn';
import type { TensorId } from '../diagram.js';
import { storedValuesOf } from '../../shared/elements.js';

export interface Survey {
  /** Of each layer's first output, by guid, with the open dimensions filled in. */
  shapes: Map<number, number[]>;
  firstNaN?: TensorId;
}

export interface Captured {
  tensor: Tensor;
  /** In a loop: which of how many rounds it is from. */
  round: number;
  rounds: number;
}

async function watch(
  model: Model,
  inputs: Inputs,
  signal: AbortSignal,
  callback: (event: DebugEvent) => void,
): Promise<void> {
  model.registerDebugCallback(callback);
  await model.run(inputs, { signal });
}

const hasNaN = (tensor: Tensor) =>
  tensor.type.startsWith('float') && (storedValuesOf(tensor) as Float32Array).includes(NaN);

/** Not `findNonFinite`, which would stop at the infinities of an attention mask. */
export async function survey(model: Model, inputs: Inputs, signal: AbortSignal): Promise<Survey> {
  const found: Survey = { shapes: new Map() };
  await watch(model, inputs, signal, ({ layerGuid: guid, slotIndex: slot, tensorName: name, tensor }) => {
    if (slot === 0) found.shapes.set(guid, tensor.shape);
    if (!found.firstNaN && hasNaN(tensor)) found.firstNaN = { guid, slot, name };
  });
  return found;
}

/** Of a loop's rounds it keeps the first with a NaN, or else the last. */
export async function capture(
  model: Model,
  inputs: Inputs,
  { guid, slot }: TensorId,
  signal: AbortSignal,
): Promise<Captured | undefined> {
  let kept: Omit<Captured, 'rounds'> | undefined;
  let rounds = 0;
  await watch(model, inputs, signal, ({ layerGuid, slotIndex, tensor }) => {
    if (layerGuid !== guid || slotIndex !== slot) return;
    rounds++;
    if (!kept || !hasNaN(kept.tensor)) kept = { tensor, round: rounds };
  });
  return kept && { ...kept, rounds };
}
