import { Tensor } from 'weftnn/ort';

/** Lists become int64, and the rest are float32 tensors. */
export const toOrt = (tensors) =>
  Object.fromEntries(
    Object.entries(tensors).map(([name, tensor]) => [
      name,
      Array.isArray(tensor) ? new Tensor('int64', tensor) : new Tensor('float32', tensor.data.slice(), tensor.shape),
    ]),
  );
