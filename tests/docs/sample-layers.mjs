// A sample is a layer's descriptor and then its operands, each an input's info or a constant.
const volume = (shape) => shape.reduce((a, b) => a * b, 1);
const input = (type, ...shape) => ({ type, shape });
const float = (...shape) => input('float32', ...shape);

function constant(type, ...shape) {
  const FLOAT16_ONE = 0x3c00;
  const values = Array.from({ length: volume(shape) }, (_, i) => (type === 'bool' ? true : 1 + (i % 3)));
  return { type, shape, data: type === 'float16' ? Uint16Array.from(values, (value) => FLOAT16_ONE + value) : values };
}

const image = (type) => input(type, 1, 8, 8, 4);
const onImage =
  (descriptor = {}) =>
  (type) => [descriptor, image(type)];
const onPair = (type) => [{}, image(type), image(type)];
const filter = (type) => [{}, image(type), constant(type, 4, 3, 3, 4)];
const product = (type) => [{}, input(type, 2, 4), constant(type, 4, 4)];
const lstm = (descriptor, type = 'float32') => [
  descriptor,
  input(type, 3, 1, 2),
  constant(type, 1, 8, 2),
  constant(type, 1, 8, 2),
];
const grid = (descriptor, type = 'float32') => [descriptor, image(type), input(type, 1, 2, 2, 2)];

/** Each layer in its most usual form, for any type of its first input. */
export const PLAIN_LAYERS = {
  Activation: onImage(),
  Assert: (type) => [{}, input(type, 2)],
  Attention: (type) => [{}, image(type), image(type), image(type)],
  BitCast: (type) => [{ type }, image(type)],
  BlockMatMul: (type) => [{}, input(type, 1, 32), constant('uint8', 4, 1, 16), constant('float32', 4, 1)],
  Broadcast: onImage({ shape: [2, 8, 8, 4] }),
  Cast: (type) => [{ type: type === 'float32' ? 'int32' : 'float32' }, image(type)],
  Comparison: onPair,
  Concat: onPair,
  Convolution: filter,
  Cumulative: onImage({ axis: 1 }),
  Dequantize: (type) => [{}, image(type), constant('float32')],
  ElementwiseBinary: onPair,
  ElementwiseUnary: onImage(),
  Fourier: (type) => [{}, input(type, 2, 8, 2)],
  FullyConnected: product,
  Gather: (type) => [{ axis: 1 }, image(type), input('int32', 2)],
  GatherNd: (type) => [{}, image(type), input('int32', 2, 2)],
  GridSample: (type) => grid({}, type),
  LayerNormalization: onImage(),
  MatMul: product,
  NonMaxSuppression: (type) => [{}, input(type, 1, 3, 4), input(type, 1, 1, 3)],
  NonZero: onImage(),
  Normalization: onImage({ size: 3, alpha: 1, beta: 0.75 }),
  Pad: onImage({ before: [0, 1, 1, 0], after: [0, 1, 1, 0] }),
  Permute: onImage({ mapping: [0, 2, 3, 1] }),
  Pooling: onImage({ window: [2, 2] }),
  Quantize: (type) => [{}, image(type), constant('float32')],
  Random: onImage(),
  Recurrent: (type) => lstm({}, type),
  Reduce: onImage({ axes: [1] }),
  Reshape: onImage({ shape: [-1] }),
  Resize: onImage({ sizes: [1, 12, 12, 4] }),
  RoiAlign: (type) => [{}, image(type), input(type, 2, 4), input('int32', 2)],
  Scatter: (type) => [{}, input(type, 4, 2), input('int32', 1, 1), input(type, 1, 2)],
  Select: (type) => [{}, image('bool'), image(type), image(type)],
  Slice: onImage({ starts: [1], ends: [3], axes: [1] }),
  Softmax: onImage(),
  Split: onImage({ axis: 1 }),
  Squeeze: onImage(),
  TopK: onImage(),
  Transpose: onImage(),
  TransposeConvolution: filter,
  TreeEnsemble: (type) => [
    {},
    input(type, 2, 4),
    { type: 'int32', shape: [1, 1], data: [0] },
    { type: 'int32', shape: [1, 3], data: [0, -1, -2] },
    constant(type, 1),
    constant(type, 2, 1),
  ],
  Unique: (type) => [{}, input(type, 4)],
  Unsqueeze: onImage({ axes: [0] }),
  UpdateCache: (type) => [{ starts: [8], length: 16 }, image(type), image(type)],
};

/** What else FindHeadFactory, in core/backends/cpu/head_choice.cpp, turns down. */
export const SPECIAL_CASES = [
  ['BlockMatMul', 'Its weights or scales are not constant', [{}, float(1, 32), input('uint8', 4, 1, 16), float(4, 1)]],
  [
    'Convolution',
    'It has more than three spatial axes',
    [{}, float(1, 3, 3, 3, 3, 1), constant('float32', 1, 2, 2, 2, 2, 1)],
  ],
  ['Convolution', 'Its weights have an open size', [{}, float(1, 8, 1), float(1, -1, 1)]],
  ['Convolution', 'Its weights are integers, and not constant', [{}, image('int16'), input('int16', 4, 3, 3, 4)]],
  ['Fourier', 'Its length is open', [{}, float(2, -1, 2)]],
  ['Fourier', 'Its length is over 65,536', [{}, float(1, 131072, 2)]],
  ['Fourier', 'Its length has a prime factor over 7', [{}, float(2, 11, 2)]],
  ['Gather', 'Its indices are neither int32 nor int64', [{}, float(4, 2), input('int16', 2)]],
  ['GridSample', 'It is cubic', grid({ method: 'cubic' })],
  ['GridSample', 'It reflects at the edges', grid({ padding: 'reflect' })],
  ['GridSample', 'It has three spatial axes', [{}, float(1, 2, 2, 2, 1), float(1, 2, 2, 2, 3)]],
  ['Normalization', 'It sums over more than 7 channels', onImage({ size: 9, alpha: 1, beta: 0.75 })('float32')],
  ['Pooling', 'It has more than three spatial axes', [{ window: [2, 2, 2, 2] }, float(1, 3, 3, 3, 3, 1)]],
  [
    'Pooling',
    'It is a padded average, over 64 pixels wide',
    [{ function: 'average', window: [65], padding: 'same' }, float(1, 99, 1)],
  ],
  [
    'Pooling',
    'It takes integers, and the bytes of a pixel are not a multiple of 4',
    [{ window: [2] }, input('int8', 1, 8, 3)],
  ],
  ['Recurrent', 'It clips', lstm({ clip: 1 })],
  ['Recurrent', 'It couples its gates', lstm({ coupleGates: true })],
  ['Recurrent', 'It has peepholes', [...lstm({}), null, null, null, null, constant('float32', 1, 6)]],
  ['Recurrent', 'Its weights are not constant', [{}, float(3, 1, 2), float(1, 8, 2), float(1, 8, 2)]],
  [
    'Reduce',
    'It finds the largest or smallest of integers, in a tensor of open size',
    [{ operation: 'max' }, input('int32', -1)],
  ],
  ['Resize', 'It blends integers', onImage({ sizes: [1, 12, 12, 4], method: 'linear' })('uint8')],
  ['TopK', 'It finds more than one element', [{ k: 2 }, float(4)]],
  ['TopK', 'Its axis has an open size', [{}, float(-1)]],
  ['TransposeConvolution', 'Its weights are not constant', [{}, image('float32'), float(4, 3, 3, 4)]],
  ['TreeEnsemble', 'Its trees are not constant', [...PLAIN_LAYERS.TreeEnsemble('float32').slice(0, -1), float(2, 1)]],
];
