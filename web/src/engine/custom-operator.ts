import { type KeptCallbacks, asCallback, lendWeakly } from '../base/callbacks.js';
import { WeftError, isRecord, wrongKind } from '../base/errors.js';
import { toTensor } from '../tensors/checks.js';
import type { Tensor, TensorInfo, TensorInfoLike, TensorLike } from '../tensors/tensor.js';

export type Attribute = number | bigint | string | readonly (number | bigint)[] | Tensor;
export type Attributes = Readonly<Record<string, Attribute>>;

/** An operator that the application supplies. An input that the model leaves out is undefined. */
export interface CustomOperator {
  /** Returns an info for each output. An open dimension is -1, here and in the inputs. */
  infer(inputs: (TensorInfo & { shape: number[] })[], attributes: Attributes): readonly TensorInfoLike[];
  /** Returns each output, as a run takes its inputs. */
  compute(inputs: Tensor[], attributes: Attributes): readonly TensorLike[];
}

/** Checks the operator, and wraps it for the core to call. */
export function adaptOperator(given: unknown, owner: string, kept: KeptCallbacks): CustomOperator {
  if (!isRecord(given) || typeof given.infer !== 'function' || typeof given.compute !== 'function') {
    throw wrongKind(`the implementation of ${owner}`, 'an object with the functions infer and compute', given);
  }
  const operator = given as unknown as CustomOperator;
  const infer = asCallback(operator.infer.bind(operator));
  const compute = asCallback(operator.compute.bind(operator));
  const computeChecked: CustomOperator['compute'] = (inputs, attributes) => {
    const infos = infer(inputs, attributes);
    const outputs: unknown = compute(inputs, attributes);
    if (!Array.isArray(outputs)) throw wrongKind(`what ${owner} computes`, 'an array of outputs', outputs);
    if (outputs.length !== infos.length) {
      throw new WeftError('invalid-argument', `${owner} must compute ${infos.length} outputs, not ${outputs.length}`);
    }
    return infos.map((info, i) =>
      toTensor(outputs[i], `output ${i} of ${owner}`, {
        ...info,
        shape: [...info.shape],
        type: info.type ?? 'float32',
      }),
    );
  };
  return { infer: lendWeakly(infer, kept), compute: lendWeakly(computeChecked, kept) };
}
