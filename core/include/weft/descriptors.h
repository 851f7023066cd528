// What each layer can be told. Images are channels-last throughout, and a negative axis counts from the end.
// An optional input with the name of a field, such as Reshape's `shape`, supplies that field when the network runs.
#pragma once

#include <limits>

#include "weft/fields.h"

namespace weft {

using BindingId = int64_t;

struct InputDescriptor {
  BindingId bindingId = 0;
  WEFT_FIELDS(bindingId)
};

/// A classifier's output may list its classes, as numbers or as text. They only describe it.
struct OutputDescriptor {
  BindingId bindingId = 0;
  Ints numberLabels;
  /// A zero byte ends each label.
  std::string textLabels;
  WEFT_FIELDS(bindingId, numberLabels, textLabels)
};

struct ConstantDescriptor {
  Tensor value;
  WEFT_FIELDS(value)
};

/// Reports its input to the debug callback. Optimize adds these; the fields name the layer that is watched.
struct DebugDescriptor {
  int64_t layerGuid = 0;
  std::string layerName;
  int64_t slotIndex = 0;
  std::string tensorName;
  WEFT_FIELDS(layerGuid, layerName, slotIndex, tensorName)
};

/// Copies a tensor that may lie on the GPU to where the CPU can read it. Optimize adds these.
struct MemCopyDescriptor {
  /// Neighbouring copies make one trip, for which the last of them waits.
  bool waits = true;
  WEFT_FIELDS(waits)
};

WEFT_ENUM(ActivationFunction, Sigmoid, Tanh, Linear, Relu, BoundedRelu, LeakyRelu, Elu, Softplus, HardSigmoid,
          HardSwish, Silu, Gelu, GeluTanh)

struct ActivationDescriptor {
  ActivationFunction function = ActivationFunction::Sigmoid;
  /// The slope of linear (1 if unset), leakyRelu (0.01) and hardSigmoid (0.2), and the scale of elu (1).
  std::optional<double> alpha;
  /// The offset of linear (0 if unset) and hardSigmoid (0.5).
  std::optional<double> beta;
  /// The bounds of boundedRelu.
  double min = 0;
  double max = std::numeric_limits<double>::infinity();
  WEFT_FIELDS(function, alpha, beta, min, max)
};

/// A query sees no key after its own. `start` lines the first query up with the first key, and `end` the last with the
/// last, as when earlier keys come from a cache.
WEFT_ENUM(CausalMask, None, Start, End)

/// softmax(scale * query * key' + mask) * value, on [batch, heads, sequence, features]. The mask is [batch, heads,
/// queries, keys]. A size of 1 broadcasts in the mask, in any batch or heads, and in the query's or key's sequence
/// given a mask. Key and value may have fewer heads, each serving a run of the query's. A query with no key gives 0.
/// A mask of -1000 or less hides a key: a NaN or infinity in it or its value reaches no query that sees another key.
/// One of -1e30 or less takes the place of the score. The sinks, [heads] or [1], are one more score, for a key whose
/// value is 0. The mask and the sinks may be float32 whatever the other inputs are, and a float32 query may have
/// float16 keys and values.
struct AttentionDescriptor {
  /// 1 / sqrt(features) if unset.
  std::optional<double> scale;
  CausalMask causal = CausalMask::None;
  /// If above 0, each scaled score x becomes softcap * tanh(x / softcap) before the mask is added.
  double softcap = 0;
  /// A query whose softmax is NaN, as when the mask hides every key with -infinity, gives zeros and not NaN.
  bool safeSoftmax = false;
  /// Each acts as a Transpose on an input or on the result, and must leave the features last. Empty means none.
  Ints queryPermutation;
  Ints keyPermutation;
  Ints valuePermutation;
  Ints outputPermutation;
  WEFT_FIELDS(scale, causal, softcap, safeSoftmax, queryPermutation, keyPermutation, valuePermutation,
              outputPermutation)
};

/// Fails the run with the message unless every element of its bool input is true. It has no output.
struct AssertDescriptor {
  std::string message;
  WEFT_FIELDS(message)
};

/// The same bits as another type of the same size.
struct BitCastDescriptor {
  DataType type = DataType::Float32;
  WEFT_FIELDS(type)
};

/// The input times the transpose of weights that stay packed: uint8 [outputs, blocks, blockSize * bits / 8], low bits
/// first. A weight stands for (weight - zeroPoint) * scale, with float32 scales and float32 or uint8 zero points of
/// [outputs, blocks]. Without zero points they are 2 ^ (bits - 1). The last block may reach past the input's last axis.
struct BlockMatMulDescriptor {
  /// 2, 4 or 8.
  int64_t bits = 4;
  int64_t blockSize = 32;
  /// Empty, or 16 numbers for 4 bits and no zero points: a weight then stands for levels[weight] * scale.
  Reals levels;
  /// A backend may round each block of the input to 8 bits.
  bool roundsInput = false;
  WEFT_FIELDS(bits, blockSize, levels, roundsInput)
};

/// Repeats the input along axes of size 1, to the shape that broadcasting it against `shape` gives.
struct BroadcastDescriptor {
  Ints shape;
  WEFT_FIELDS(shape)
};

/// Floats are cut towards zero, and integers wrap.
struct CastDescriptor {
  DataType type = DataType::Float32;
  WEFT_FIELDS(type)
};

WEFT_ENUM(ComparisonOperation, Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual)

/// The two inputs broadcast as in NumPy, and the result is bool.
struct ComparisonDescriptor {
  ComparisonOperation operation = ComparisonOperation::Equal;
  WEFT_FIELDS(operation)
};

struct ConcatDescriptor {
  int64_t axis = 0;
  WEFT_FIELDS(axis)
};

/// `same` pads so that the output is the input divided by the stride, rounded up, with an odd cell at the end.
/// `sameLower` puts that cell at the start.
WEFT_ENUM(Padding, Explicit, Same, SameLower)

/// The input is [batch, ...space, channels] and the weights are [outputs, ...kernel, channels / groups].
/// Each list has one entry for each spatial axis, or none. With as many groups as channels it is depthwise.
/// An int16 input, or an 8-bit one with an int32 bias, takes int8 or int16 weights and gives exact int32 sums.
/// A float32 input may have float16 weights. Weights of 8 bits may have a zero point, and for a float32 input a scale,
/// as Dequantize takes them.
struct ConvolutionDescriptor {
  Ints strides;
  Ints dilations;
  Padding padding = Padding::Explicit;
  Ints padBefore;
  Ints padAfter;
  int64_t groups = 1;
  WEFT_FIELDS(strides, dilations, padding, padBefore, padAfter, groups)
};

struct CustomOperator;

/// An operator that the application supplies. An ONNX node's attributes keep their names, and a TFLite operator's
/// custom options are a uint8 tensor called `options`.
struct CustomDescriptor {
  std::string name;
  int64_t outputCount = 1;
  Attributes attributes;
  /// Code is not saved or compared: a file that is read finds it again by `name`.
  std::shared_ptr<const CustomOperator> implementation;
  std::vector<Field> Fields() { return NameFields("name, outputCount, attributes", {name, outputCount, attributes}); }
};

WEFT_ENUM(CumulativeOperation, Sum, Product)

/// Running totals along an axis. With `exclusive`, each leaves out its own element.
struct CumulativeDescriptor {
  CumulativeOperation operation = CumulativeOperation::Sum;
  int64_t axis = 0;
  bool exclusive = false;
  bool reverse = false;
  WEFT_FIELDS(operation, axis, exclusive, reverse)
};

/// float32(input - zeroPoint) * scale. The float32 scale and the integer zero point broadcast to the input.
struct DequantizeDescriptor {
  static std::vector<Field> Fields() { return {}; }
};

WEFT_ENUM(BinaryOperation, Add, Sub, Mul, Div, Maximum, Minimum, Power, SquaredDifference, Prelu, Modulo, Remainder,
          And, Or, Xor, ShiftLeft, ShiftRight, Atan2)

/// The two inputs broadcast as in NumPy. Integer division cuts towards zero. `modulo` has the sign of the divisor, and
/// `remainder` that of the dividend. `and`, `or`, `xor` and the shifts work on the bits of integers and bools.
/// `atan2` is the angle of the point (b, a), in floats.
struct ElementwiseBinaryDescriptor {
  BinaryOperation operation = BinaryOperation::Add;
  WEFT_FIELDS(operation)
};

WEFT_ENUM(UnaryOperation, Abs, Neg, Sqrt, Rsqrt, Reciprocal, Square, Exp, Log, Erf, Floor, Ceil, Round, Sin, Cos, Tan,
          Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Sign, Not)

/// `round` takes halves to the even neighbour. `not` flips a bool, or every bit of an integer.
struct ElementwiseUnaryDescriptor {
  UnaryOperation operation = UnaryOperation::Abs;
  WEFT_FIELDS(operation)
};

/// The discrete Fourier transform along an axis. The input's last axis holds real numbers if its size is 1, and complex
/// ones if it is 2. The signal is cut or padded with zeros to `length`, unless that is 0. With `oneSided`, the forward
/// transform gives only the first length / 2 + 1 frequencies, and the inverse takes those and gives a real signal.
/// A signal with a NaN or an infinity in it gives only NaN.
struct FourierDescriptor {
  int64_t axis = -2;
  int64_t length = 0;
  bool inverse = false;
  bool oneSided = false;
  WEFT_FIELDS(axis, length, inverse, oneSided)
};

/// The weights are [outputs, features]. The input is flattened to [batch, features], and the result is [batch,
/// outputs]. Integers and narrow weights are as for Convolution.
struct FullyConnectedDescriptor {
  static std::vector<Field> Fields() { return {}; }
};

/// Picks slices along an axis. A negative index counts from the end.
struct GatherDescriptor {
  int64_t axis = 0;
  WEFT_FIELDS(axis)
};

/// With `coordinates`, the last axis of the indices lists positions on the input's axes from `axis` on, and each list
/// names a slice. The axes before `axis` are batches, which the input and the indices share.
/// With `alongAxis`, each index names one element: the one at its own position, but for `axis`.
WEFT_ENUM(Indexing, Coordinates, AlongAxis)

/// Picks the slices or elements that the indices name. A negative index counts from the end.
struct GatherNdDescriptor {
  Indexing indexing = Indexing::Coordinates;
  int64_t axis = 0;
  WEFT_FIELDS(indexing, axis)
};

WEFT_ENUM(ResizeMethod, Nearest, Linear, Cubic)
WEFT_ENUM(GridPadding, Zeros, Edge, Reflect)

/// Samples [batch, ...space, channels] at the points of a grid, [batch, ...outputs, axes]. A point lists its
/// coordinates innermost axis first. They run from -1 to 1 between the image's edges, or with `alignCorners` its
/// outermost centres. With `asIndices` they are fractional indices instead, outermost axis first.
struct GridSampleDescriptor {
  ResizeMethod method = ResizeMethod::Linear;
  GridPadding padding = GridPadding::Zeros;
  bool alignCorners = false;
  bool asIndices = false;
  WEFT_FIELDS(method, padding, alignCorners, asIndices)
};

/// Runs one branch on the inputs that follow the condition, and gives that branch's outputs.
struct IfDescriptor {
  Subgraph thenBranch;
  Subgraph elseBranch;
  WEFT_FIELDS(thenBranch, elseBranch)
};

/// Gives mean 0 and variance 1 over the axes from `axis` on, then applies the scale and bias, which broadcast.
/// Without `subtractMean` it is RMS normalization.
struct LayerNormalizationDescriptor {
  int64_t axis = -1;
  double epsilon = 1e-5;
  bool subtractMean = true;
  WEFT_FIELDS(axis, epsilon, subtractMean)
};

/// Runs the body until `count` rounds are done or the condition is false. The body takes the round's number as an int64
/// scalar, the condition, and the layer's other inputs. It gives the next condition, new values for the first `carried`
/// of those inputs, and any further results. The layer gives the last carried values, then each further result stacked
/// over the rounds.
struct LoopDescriptor {
  Subgraph body;
  int64_t carried = 0;
  /// The carried values, counted from 0, that grow: what the body gives is appended to one along its first axis.
  Ints growing;
  WEFT_FIELDS(body, carried, growing)
};

/// NumPy's matmul. The flags swap an input's last two axes first. Integers and narrow weights are as for Convolution.
struct MatMulDescriptor {
  bool transposeA = false;
  bool transposeB = false;
  WEFT_FIELDS(transposeA, transposeB)
};

/// For each batch and class, keeps boxes in order of score, and drops those that overlap a kept one by more than the
/// threshold. Boxes are [batch, boxes, 4], as two opposite corners or with `centered` as centre and size, and scores
/// are [batch, classes, boxes]. The result is int64 [kept, 3]: batch, class and box.
struct NonMaxSuppressionDescriptor {
  int64_t maxPerClass = std::numeric_limits<int32_t>::max();
  double iouThreshold = 0.5;
  double scoreThreshold = -std::numeric_limits<double>::infinity();
  bool centered = false;
  WEFT_FIELDS(maxPerClass, iouThreshold, scoreThreshold, centered)
};

/// The coordinates of the elements that are not zero, as int64 [count, rank].
struct NonZeroDescriptor {
  static std::vector<Field> Fields() { return {}; }
};

/// Local response normalization: x / (k + alpha * sum of squares over `size` neighbouring channels) ^ beta.
struct NormalizationDescriptor {
  int64_t size = 1;
  double alpha = 0;
  double beta = 0;
  double k = 1;
  WEFT_FIELDS(size, alpha, beta, k)
};

WEFT_ENUM(PadMode, Constant, Reflect, Symmetric, Edge, Wrap)

/// `before` and `after` have an entry for each of `axes`, or for every axis if that is empty. A negative one crops.
struct PadDescriptor {
  Ints before;
  Ints after;
  Ints axes;
  PadMode mode = PadMode::Constant;
  double value = 0;
  WEFT_FIELDS(before, after, axes, mode, value)
};

/// Axis i of the input goes to position mapping[i]: the reverse of Transpose.
struct PermuteDescriptor {
  Ints mapping;
  WEFT_FIELDS(mapping)
};

WEFT_ENUM(PoolingFunction, Max, Average)

/// The lists are as for Convolution. `countPadding` makes an average count padded cells as zeros.
struct PoolingDescriptor {
  PoolingFunction function = PoolingFunction::Max;
  Ints window;
  Ints strides;
  Ints dilations;
  Padding padding = Padding::Explicit;
  Ints padBefore;
  Ints padAfter;
  bool roundUp = false;
  bool countPadding = false;
  WEFT_FIELDS(function, window, strides, dilations, padding, padBefore, padAfter, roundUp, countPadding)
};

/// round(input / scale) + zeroPoint, clamped, as integers of 8 or 16 bits. The division is in float32, halves go to the
/// even neighbour, and NaN gives the lower bound. The scale and zero point are as for Dequantize.
struct QuantizeDescriptor {
  DataType type = DataType::Int8;
  /// These narrow the type's range.
  std::optional<double> min;
  std::optional<double> max;
  WEFT_FIELDS(type, min, max)
};

/// Float32 noise in the input's shape, spread evenly between 0 and 1 and never at either. Each run gives new numbers.
struct RandomDescriptor {
  /// With a seed, the layer's numbers are the same each time that the network is loaded.
  std::optional<double> seed;
  WEFT_FIELDS(seed)
};

WEFT_ENUM(RecurrentCell, Lstm, Gru, Rnn)
WEFT_ENUM(RecurrentDirection, Forward, Reverse, Bidirectional)

/// The input is [steps, batch, features]. With G gates of H units and D directions, the weights are [D, G * H,
/// features], the recurrent weights [D, G * H, H], and the bias [D, 2 * G * H]: that of the weights, then the recurrent
/// one. An LSTM's gates are input, output, forget and candidate, and its peepholes [D, 3 * H] follow the first three.
/// A GRU's are update, reset and candidate. An RNN has only a candidate. States are [D, batch, H], and `lengths`
/// [batch]. The outputs are every step's hidden state, [steps, D, batch, H], the last one, and for an LSTM the last
/// cell state.
struct RecurrentDescriptor {
  RecurrentCell cell = RecurrentCell::Lstm;
  RecurrentDirection direction = RecurrentDirection::Forward;
  ActivationFunction gateActivation = ActivationFunction::Sigmoid;
  ActivationFunction candidateActivation = ActivationFunction::Tanh;
  /// What an LSTM applies to its cell state.
  ActivationFunction outputActivation = ActivationFunction::Tanh;
  /// For those three functions in turn. Empty for their defaults.
  Reals alphas;
  Reals betas;
  /// Bounds what goes into the gate and candidate activations.
  std::optional<double> clip;
  /// A GRU's reset gate scales the recurrent product and its bias, and not the state before that product.
  bool linearBeforeReset = false;
  /// An LSTM's forget gate is 1 minus its input gate.
  bool coupleGates = false;
  WEFT_FIELDS(cell, direction, gateActivation, candidateActivation, outputActivation, alphas, betas, clip,
              linearBeforeReset, coupleGates)
};

WEFT_ENUM(ReduceOperation, Sum, Mean, Max, Min, Product)

/// No axes means all of them.
struct ReduceDescriptor {
  ReduceOperation operation = ReduceOperation::Sum;
  Ints axes;
  bool keepDims = false;
  WEFT_FIELDS(operation, axes, keepDims)
};

/// One size may be -1, and takes what is left. With `zeroCopiesInput`, a 0 stands for the input's size on that axis.
struct ReshapeDescriptor {
  Ints shape;
  bool zeroCopiesInput = false;
  WEFT_FIELDS(shape, zeroCopiesInput)
};

/// Where an output pixel lies in the input. They are as in ONNX's Resize, where `region` is called tf_crop_and_resize.
WEFT_ENUM(ResizeCoordinates, HalfPixel, Asymmetric, AlignCorners, HalfPixelSymmetric, PytorchHalfPixel,
          HalfPixelUnshifted, Region)
/// `fit` and `cover` scale all the axes alike, so that none is larger than its size, or none is smaller.
WEFT_ENUM(ResizeAspect, Stretch, Fit, Cover)
WEFT_ENUM(ResizeRounding, HalfUp, HalfDown, Floor, Ceil)

/// Give `sizes` or `scales`, with an entry for each of `axes`, or for every axis if that is empty.
/// The nearest pixel is found in float32, whose rounding decides where a coordinate lands on a boundary.
struct ResizeDescriptor {
  Ints sizes;
  Reals scales;
  Ints axes;
  ResizeMethod method = ResizeMethod::Nearest;
  ResizeCoordinates coordinates = ResizeCoordinates::HalfPixel;
  ResizeRounding rounding = ResizeRounding::HalfUp;
  ResizeAspect aspect = ResizeAspect::Stretch;
  /// For the coordinates `region`: each axis's start, then each one's end, from 0 to 1. What lies outside the input is
  /// 0.
  Reals region;
  double cubicCoefficient = -0.75;
  /// Widens the filter when shrinking.
  bool antialias = false;
  /// Leaves out the taps that fall outside the input, which otherwise read its edge.
  bool excludeOutside = false;
  /// Finds the nearest pixel as TensorFlow does, by multiplying by the ratio of the sizes. ONNX divides by the scale.
  bool multipliesByRatio = false;
  WEFT_FIELDS(sizes, scales, axes, method, coordinates, rounding, aspect, region, cubicCoefficient, antialias,
              excludeOutside, multipliesByRatio)
};

/// Cuts boxes out of [batch, height, width, channels], and pools each to `height` by `width` bins. The boxes are
/// [count, 4], as left, top, right and bottom, which `scale` turns into pixels. `images` has each one's index in the
/// batch. With `halfPixel` a pixel's centre is at 0.5. Otherwise it is at 0, and a box spans at least one pixel.
/// A bin takes `samples` points along each axis, or if that is 0, one for each pixel that it spans. A point blends the
/// four pixels around it, or takes the `nearest`, and is 0 if it lies over a pixel outside the outermost centres.
/// `max` gives the largest term of any of those blends, as in ONNX.
struct RoiAlignDescriptor {
  PoolingFunction function = PoolingFunction::Average;
  int64_t height = 1;
  int64_t width = 1;
  int64_t samples = 0;
  double scale = 1;
  bool halfPixel = true;
  bool nearest = false;
  WEFT_FIELDS(function, height, width, samples, scale, halfPixel, nearest)
};

WEFT_ENUM(ScatterOperation, Replace, Add, Mul, Maximum, Minimum)

/// A copy of the input, with the updates put where GatherNd would have found them, in order.
struct ScatterDescriptor {
  Indexing indexing = Indexing::Coordinates;
  int64_t axis = 0;
  ScatterOperation operation = ScatterOperation::Replace;
  WEFT_FIELDS(indexing, axis, operation)
};

/// `condition ? a : b` for each element. The three inputs broadcast as in NumPy.
struct SelectDescriptor {
  static std::vector<Field> Fields() { return {}; }
};

/// The input's shape, as int64.
struct ShapeDescriptor {
  static std::vector<Field> Fields() { return {}; }
};

/// Python's starts:ends:steps on each of `axes`, or on the leading axes if that is empty.
struct SliceDescriptor {
  Ints starts;
  Ints ends;
  Ints axes;
  Ints steps;
  WEFT_FIELDS(starts, ends, axes, steps)
};

/// The softmax of beta * x along one axis, or its logarithm.
struct SoftmaxDescriptor {
  int64_t axis = -1;
  double beta = 1;
  bool logarithm = false;
  WEFT_FIELDS(axis, beta, logarithm)
};

/// Cuts an axis into `count` parts: of the given sizes, or else equal but for a shorter last one.
struct SplitDescriptor {
  int64_t axis = 0;
  int64_t count = 2;
  Ints sizes;
  WEFT_FIELDS(axis, count, sizes)
};

/// Drops axes of size 1: the given ones, or else all.
struct SqueezeDescriptor {
  Ints axes;
  WEFT_FIELDS(axes)
};

/// The k largest or smallest elements along an axis, in order, and their int64 indices. Of equal ones the first wins.
struct TopKDescriptor {
  int64_t k = 1;
  int64_t axis = -1;
  bool largest = true;
  WEFT_FIELDS(k, axis, largest)
};

/// Axis i of the result is axis permutation[i] of the input. An empty list reverses the axes.
struct TransposeDescriptor {
  Ints permutation;
  WEFT_FIELDS(permutation)
};

/// The gradient of Convolution, with weights laid out as there. Padding crops the result and `outputPadding` extends
/// its end. With `same` padding the result has `outputSize`, or else the input's size times the stride.
struct TransposeConvolutionDescriptor {
  Ints strides;
  Ints dilations;
  Padding padding = Padding::Explicit;
  Ints padBefore;
  Ints padAfter;
  Ints outputPadding;
  Ints outputSize;
  int64_t groups = 1;
  WEFT_FIELDS(strides, dilations, padding, padBefore, padAfter, outputPadding, outputSize, groups)
};

/// Takes each row of [rows, features] down decision trees, and sums the leaves that it reaches. The nodes are int32
/// [nodes, 3]: a feature, the way on if that is at most the node's threshold, and the way on otherwise, as for a NaN.
/// A way is a later node, or -1 - i for row i of the leaves, [leaves, width]. The roots, int32 [groups, trees], are the
/// ways into the trees. Each group is summed in order, into [rows, groups, width]. The floats are of 32 or 64 bits.
struct TreeEnsembleDescriptor {
  static std::vector<Field> Fields() { return {}; }
};

/// The distinct slices along the first axis, sorted or as they first appear. Three int64 lists follow: where each first
/// appears, which of them each slice of the input is, and how often each appears.
struct UniqueDescriptor {
  bool sorted = true;
  WEFT_FIELDS(sorted)
};

/// Inserts axes of size 1, at these positions of the result.
struct UnsqueezeDescriptor {
  Ints axes;
  WEFT_FIELDS(axes)
};

/// Lengthens a cache with zeros along `axis` until it has `length` entries, and writes the recent ones into it. They go
/// at one of `starts` for each index of the first axis, or at the only one.
struct UpdateCacheDescriptor {
  int64_t axis = 2;
  Ints starts;
  int64_t length = 0;
  WEFT_FIELDS(axis, starts, length)
};

}  // namespace weft
