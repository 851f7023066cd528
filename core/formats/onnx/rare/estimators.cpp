#include "formats/onnx/rare/estimators.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "formats/common/operators.h"

namespace weft::onnx {
namespace {

using enum UnaryOperation;

/// By Winitzki's approximation of the inverse of erf, which both ONNX's reference and onnxruntime use.
Value Probit(const Composer& c, Value probability) {
  constexpr double kA = 0.147;
  Value x = c.Minus(c.Times(probability, 2), 1);
  Value logarithm = c.Unary(Log, c.Times(c.Minus(1, x), c.Plus(1, x)));
  Value middle = c.Plus(c.Times(logarithm, 0.5), 2 / (std::numbers::pi * kA));
  Value square = c.Minus(c.Unary(Sqrt, c.Minus(c.Unary(Square, middle), c.Over(logarithm, kA))), middle);
  return c.Times(c.Times(c.Unary(Sqrt, c.Unary(Abs, square)), c.Unary(Sign, x)), std::numbers::sqrt2);
}

}  // namespace

Value RowsOf(const Node& node, Value input, DataType type) {
  const TensorInfo& info = input->GetTensorInfo();
  if (!info.hasRank) return node.Cast(node.Reshape(input, node.Join({-1, node.Sizes(input, -1)})), type);
  Require(info.shape.size() == 1 || info.shape.size() == 2, "the input must be [rows, features], but is ", info);
  return node.Cast(info.shape.size() == 1 ? node.Unsqueeze(input, 0) : input, type);
}

Value ConstantOf(const Node& node, const Reals& values, Shape shape, std::string_view what, DataType type) {
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = std::ssize(values) / std::max<int64_t>(Volume(shape), 1);
  }
  Require(!values.empty() && Volume(shape) == std::ssize(values), "the ", values.size(), " values of '", what,
          "' don't fit the other attributes");
  return node.Constant(MakeTensor({.shape = std::move(shape), .type = type}, values));
}

Value ReadConstant(Node& node, std::string_view name, Shape shape, DataType type) {
  return ConstantOf(node, node.GetReals(name), std::move(shape), name, type);
}

Value DotsOfRows(const Composer& c, Value a, Value b) { return c.Add(MatMulDescriptor{.transposeB = true}, a, b); }

PostTransform ReadPostTransform(Node& node) {
  return static_cast<PostTransform>(node.GetChoice("post_transform", "NONE, SOFTMAX, LOGISTIC, SOFTMAX_ZERO, PROBIT"));
}

Value Transform(const Composer& c, Value scores, PostTransform transform) {
  if (transform == PostTransform::None) return scores;
  if (transform == PostTransform::Logistic) return c.Activate(ActivationFunction::Sigmoid, scores);
  if (transform == PostTransform::Probit) return Probit(c, scores);
  if (transform == PostTransform::SoftmaxZero) {
    constexpr double kLargestZero = 1e-7F;
    scores =
        c.Select(c.Compare(ComparisonOperation::LessOrEqual, c.Unary(Abs, scores), kLargestZero), -INFINITY, scores);
  }
  return c.Add(SoftmaxDescriptor{}, scores);
}

Value ScoreBothClasses(const Composer& c, Value column, bool isProbability) {
  return c.Add(ConcatDescriptor{1}, isProbability ? c.Minus(1, column) : c.Unary(Neg, column), column);
}

Value BestOf(const Composer& c, Value scores) { return common::PositionOfExtreme(c, scores, 1, true, DataType::Int64); }

Value IsOver(const Composer& c, Value column, double bound) {
  return c.Cast(c.Compare(ComparisonOperation::Greater, c.Squeeze(column, 1), bound), DataType::Int64);
}

}  // namespace weft::onnx
