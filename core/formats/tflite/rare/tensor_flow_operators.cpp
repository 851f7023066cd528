// Built-in operators that only a few of TensorFlow's functions become.
#include <cmath>
#include <numbers>

#include "formats/tflite/rare/options.h"
#include "formats/tflite/rare/rare_operators.h"

namespace weft::tflite {
namespace {

using enum ComparisonOperation;

/// Its inputs are the output's shape, weights of [...kernel, outputs, inputs], the volume and a bias.
Value TransposeConv3D(const Node& node) {
  const auto& options = node.GetOptions<Conv3DOptions>();
  const bool isSame = options.padding() == Padding::Same;
  Require(isSame || options.padding() == Padding::Valid, "the padding is neither SAME nor VALID");
  const Shape output = node.InputInts(0, 5);
  TransposeConvolutionDescriptor spread{
      .strides = {options.stride_d(), options.stride_h(), options.stride_w()},
      .dilations = {options.dilation_d(), options.dilation_h(), options.dilation_w()}};
  Value weights = node.Transpose(node.Input(1), {3, 0, 1, 2, 4});
  return node.Activate(options.activation(),
                       SpreadTo(node, spread, {node.Input(2), weights, node.Bias(3)}, output, isSame));
}

/// How many boundaries are at or below each element. A NaN is past them all.
Value Bucketize(const Node& node) {
  const auto* list = RareOptionsOf<rare::BucketizeOptions>(node).boundaries();
  node.file->expansion.ChargeBytes(CountOf(list), sizeof(double));
  const Reals values = list != nullptr ? Reals(list->begin(), list->end()) : Reals();
  Require(std::ranges::is_sorted(values), "its boundaries must be sorted");
  const DataType type = common::TypeOf(node.Input()) == DataType::Float64 ? DataType::Float64 : DataType::Float32;
  Value boundaries = node.Constant(MakeTensor({.shape = {std::ssize(values)}, .type = type}, values));
  Value isBelow = node.Compare(Less, node.Unsqueeze(node.Cast(node.Input(), type), -1), boundaries);
  return node.Minus(std::ssize(values),
                    node.Reduce(ReduceOperation::Sum, node.Cast(isBelow, DataType::Int32), {-1}, false));
}

/// The range is moved so that 0 is one of its steps.
Value FakeQuant(const Node& node) {
  const auto& options = RareOptionsOf<rare::FakeQuantOptions>(node);
  if (options.narrow_range()) Fail(ErrorCode::Unsupported, "narrow_range is not supported, as in LiteRT");
  Require(options.bits() >= 1 && options.bits() <= 24 && options.min() < options.max(),
          "its bits or range are not valid");
  const auto steps = static_cast<float>((1 << options.bits()) - 1);
  const float scale = (options.max() - options.min()) / steps;
  const float zero = std::round(std::clamp(-options.min() / scale, 0.0F, steps));
  const float low = -zero * scale;
  Value shifted = node.Minus(node.Clamp(node.Input(), low, (steps - zero) * scale), low);
  return node.Plus(node.Times(node.Unary(UnaryOperation::Floor, node.Plus(node.Times(shifted, 1 / scale), 0.5)), scale),
                   low);
}

/// Puts a list for each matrix on its diagonal. The list is as long as the shorter side.
Value SetDiagonal(const Node& node, Value matrices, Value diagonal, Value rows, Value columns) {
  Value isOn = node.Compare(Equal, node.Unsqueeze(node.Count(rows), 1), node.Count(columns));
  Value padded = node.Add(PadDescriptor{.before = {0}, .axes = {-1}}, diagonal, nullptr,
                          node.Minus(columns, node.Size(diagonal, -1)));
  return node.Select(isOn, node.Unsqueeze(padded, -2), matrices);
}

Value MatrixDiag(const Node& node) {
  Value size = node.Size(node.Input(), -1);
  return SetDiagonal(node, node.Scalar(0, common::TypeOf(node.Input())), node.Input(), size, size);
}

Value MatrixSetDiag(const Node& node) {
  return SetDiagonal(node, node.Input(), node.Input(1), node.Size(node.Input(), -2), node.Size(node.Input(), -1));
}

/// Its inputs are the indices, the shape, their value or values, and that of the rest.
Value SparseToDense(const Node& node) {
  Value indices = node.Reshape(node.InputList(0), {-1, node.InputShape(1, 1)[0]});
  node.AddLayer(AssertDescriptor{"a negative index is out of range"}, {node.Compare(GreaterOrEqual, indices, 0)});
  return node.Add(ScatterDescriptor{},
                  node.Add(BroadcastDescriptor{}, node.Reshape(node.Input(3), Shape{}), node.InputList(1)), indices,
                  node.Add(BroadcastDescriptor{}, node.Input(2), node.Size(indices, 0)));
}

/// A segment with no rows has the lowest or highest finite number of its type, or 1 for a product.
template <ScatterOperation kOperation>
Value Segments(const Node& node) {
  const DataType type = common::TypeOf(node.Input());
  if (type != DataType::Float32 && type != DataType::Int32) Fail(ErrorCode::Unsupported, type, " is not supported");
  const double highest = IsFloat(type) ? std::numeric_limits<float>::max() : double{INT32_MAX};
  const double lowest = IsFloat(type) ? -highest : double{INT32_MIN};
  const double extreme = kOperation == ScatterOperation::Maximum ? lowest : highest;
  return LowerSegments(node, kOperation, kOperation == ScatterOperation::Mul ? 1 : extreme);
}

/// Each call gives numbers of its own, between 0 and 1. `stream` tells those of one seeded operator apart.
Value Noise(const Node& node, Value shape, int stream = 0) {
  const auto& options = RareOptionsOf<rare::RandomOptions>(node);
  RandomDescriptor random;
  if (options.seed() != 0 || options.second_seed() != 0) {
    constexpr int64_t kPrime = 1'000'003;
    random.seed =
        static_cast<double>((2 * ((options.seed() % kPrime * kPrime) + (options.second_seed() % kPrime))) + stream);
  }
  return node.Add(random, node.Fill(shape, 0, DataType::Float32));
}

/// By the Box-Muller transform.
Value Normal(const Node& node) {
  Value radius =
      node.Unary(UnaryOperation::Sqrt, node.Times(node.Unary(UnaryOperation::Log, Noise(node, node.InputList(0))), -2));
  return node.Times(
      radius, node.Unary(UnaryOperation::Cos, node.Times(Noise(node, node.InputList(0), 1), 2 * std::numbers::pi)));
}

/// The largest of the logits, each plus Gumbel noise, is a draw from their softmax.
Value Multinomial(const Node& node) {
  Require(node.InputRank() == 2, "the logits must be a matrix");
  Value shape =
      node.Join({node.Size(node.Input(), 0), node.Reshape(node.InputList(1), Shape{1}), node.Size(node.Input(), 1)});
  Value waits = node.Unary(UnaryOperation::Neg, node.Unary(UnaryOperation::Log, Noise(node, shape)));
  Value scores = node.Minus(node.Unsqueeze(node.Input(), 1), node.Unary(UnaryOperation::Log, waits));
  return common::PositionOfExtreme(node, scores, 2, true, node.outputInfos[0].type);
}

constexpr Lowering kLowerings[] = {
    {"BUCKETIZE", Bucketize},
    {"CONV_3D_TRANSPOSE", TransposeConv3D},
    {"FAKE_QUANT", FakeQuant},
    {"MATRIX_DIAG", MatrixDiag},
    {"MATRIX_SET_DIAG", MatrixSetDiag},
    {"MULTINOMIAL", Multinomial},
    {"RANDOM_STANDARD_NORMAL", Normal},
    {"RANDOM_UNIFORM", [](const Node& node) { return Noise(node, node.InputList(0)); }},
    {"SPARSE_TO_DENSE", SparseToDense},
    {"UNSORTED_SEGMENT_MAX", Segments<ScatterOperation::Maximum>},
    {"UNSORTED_SEGMENT_MIN", Segments<ScatterOperation::Minimum>},
    {"UNSORTED_SEGMENT_PROD", Segments<ScatterOperation::Mul>},
};

}  // namespace

std::span<const Lowering> TensorFlowLowerings() { return kLowerings; }

}  // namespace weft::tflite
