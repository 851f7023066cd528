// Models and tensors as the scripts that write test cases give them, in base64.
import { Buffer } from 'node:buffer';

/** The typed array that is named after the type. */
function arrayFor(type) {
  const held = { bool: 'uint8', float16: 'uint16' }[type] ?? type;
  return globalThis[`${held.endsWith('int64') ? 'Big' : ''}${held[0].toUpperCase()}${held.slice(1)}Array`];
}

export const decode = (base64) => Uint8Array.from(Buffer.from(base64, 'base64'));

export function toTensors(entries) {
  const toTensor = ({ type, shape, bytes }) =>
    type === 'bfloat16'
      ? { ...toTensor({ type: 'uint16', shape, bytes }), isBfloat16: true }
      : { type, shape, data: new (arrayFor(type))(decode(bytes).buffer) };
  return Object.fromEntries(Object.entries(entries).map(([name, entry]) => [name, toTensor(entry)]));
}
