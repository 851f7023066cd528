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

struct OutputDescriptor {
  BindingId bindingId = 0;
  WEFT_FIELDS(bindingId)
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
  WEFT_FIELDS(layerGuid, layerName, slotIndex)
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

/// softmax(scale * query * key' + mask) * value, on [batch, heads, sequence, features]. Key and value may have a batch
/// of 1, and fewer heads, each serving a run of the query's. The mask broadcasts to [batch, heads, queries, keys].
/// A query with no key to see gives zeros.
struct AttentionDescriptor {
  /// 1 / sqrt(features) if unset.
  std::optional<double> scale;
  CausalMask causal = CausalMask::None;
  /// If above 0, each scaled score x becomes softcap * tanh(x / softcap) before the mask is added.
  double softcap = 0;
  /// Each acts as a Transpose on an input or on the result, and must leave the features last. Empty means none.
  Ints queryPermutation;
  Ints keyPermutation;
  Ints valuePermutation;
  Ints outputPermutation;
  WEFT_FIELDS(scale, causal, softcap, queryPermutation, keyPermutation, valuePermutation, outputPermutation)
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

struct ConcatDescriptor {
  int64_t axis = 0;
  WEFT_FIELDS(axis)
};

/// `same` pads so that the output is the input divided by the stride, rounded up, with an odd cell at the end.
/// `sameLower` puts that cell at the start.
WEFT_ENUM(Padding, Explicit, Same, SameLower)

/// The input is [batch, ...space, channels] and the weights are [outputs, ...kernel, channels / groups].
/// Each list has one entry for each spatial axis, or none. With as many groups as channels it is depthwise.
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

WEFT_ENUM(BinaryOperation, Add, Sub, Mul, Div, Maximum, Minimum, Power, SquaredDifference, Prelu)

/// The two inputs broadcast as in NumPy. Integer division cuts towards zero.
struct ElementwiseBinaryDescriptor {
  BinaryOperation operation = BinaryOperation::Add;
  WEFT_FIELDS(operation)
};

WEFT_ENUM(UnaryOperation, Abs, Neg, Sqrt, Rsqrt, Reciprocal, Square, Exp, Log, Erf, Floor, Ceil, Round, Sin, Cos)

/// `round` takes halves to the even neighbour.
struct ElementwiseUnaryDescriptor {
  UnaryOperation operation = UnaryOperation::Abs;
  WEFT_FIELDS(operation)
};

/// The weights are [outputs, features]. The input is flattened to [batch, features], and the result is [batch,
/// outputs].
struct FullyConnectedDescriptor {
  static std::vector<Field> Fields() { return {}; }
};

/// Picks slices along an axis. A negative index counts from the end.
struct GatherDescriptor {
  int64_t axis = 0;
  WEFT_FIELDS(axis)
};

/// Gives mean 0 and variance 1 over the axes from `axis` on, then applies the scale and bias, which broadcast.
/// Without `subtractMean` it is RMS normalization.
struct LayerNormalizationDescriptor {
  int64_t axis = -1;
  double epsilon = 1e-5;
  bool subtractMean = true;
  WEFT_FIELDS(axis, epsilon, subtractMean)
};

/// NumPy's matmul. The flags swap an input's last two axes first.
struct MatMulDescriptor {
  bool transposeA = false;
  bool transposeB = false;
  WEFT_FIELDS(transposeA, transposeB)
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

WEFT_ENUM(ResizeMethod, Nearest, Linear)
WEFT_ENUM(ResizeCoordinates, HalfPixel, Asymmetric, AlignCorners)
WEFT_ENUM(ResizeRounding, HalfUp, HalfDown, Floor, Ceil)

/// Give `sizes` or `scales`, with an entry for each of `axes`, or for every axis if that is empty.
struct ResizeDescriptor {
  Ints sizes;
  Reals scales;
  Ints axes;
  ResizeMethod method = ResizeMethod::Nearest;
  ResizeCoordinates coordinates = ResizeCoordinates::HalfPixel;
  ResizeRounding rounding = ResizeRounding::HalfUp;
  WEFT_FIELDS(sizes, scales, axes, method, coordinates, rounding)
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

/// Inserts axes of size 1, at these positions of the result.
struct UnsqueezeDescriptor {
  Ints axes;
  WEFT_FIELDS(axes)
};

}  // namespace weft
