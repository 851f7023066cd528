// Networks of one layer that takes many seconds, with their inputs.
import { networkOf } from './support.mjs';

const zeros = (...shape) => ({ shape, data: new Float32Array(shape.reduce((a, b) => a * b)) });
const ones = (...shape) => ({ shape, data: zeros(...shape).data.fill(1) });
const longLayer = (shape, body) => ({
  file: networkOf({ shape }, body).serialize(),
  shape,
  inputs: { x: zeros(...shape) },
});

export const LONG_LAYERS = {
  convolution: longLayer([1, 700, 700, 16], (net, x) => net.addConvolutionLayer({}, [x, ones(16, 41, 41, 16)])),
  attention: longLayer([1, 1, 32_000, 128], (net, x) => net.addAttentionLayer({}, [x, x, x])),
};
