#include <limits>

#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

using enum ReduceOperation;
using enum UnaryOperation;

/// The axes became an input in opset `since`.
Value ReduceValue(Node& node, ReduceOperation operation, Value input, bool keepDims, int64_t since = 18) {
  Value axes = node.ListInput(1, "axes", since);
  if (node.GetFlag("noop_with_empty_axes")) {
    if (node.NonEmptyInput(1) == nullptr) return input;
    if (!axes->GetTensorInfo().IsFixed()) Node::Refuse("noop_with_empty_axes with an open number of axes");
  }
  return node.Add(ReduceDescriptor{.operation = operation, .keepDims = keepDims}, input, axes);
}

bool KeepsDims(Node& node) { return node.GetFlag("keepdims", true); }

template <ReduceOperation kOperation, int64_t kSince = 18>
Value Reduce(Node& node) {
  return ReduceValue(node, kOperation, node.Input(), KeepsDims(node), kSince);
}

Value SumOf(Node& node, Value input) { return ReduceValue(node, Sum, input, KeepsDims(node)); }

/// For operators that take integers, and cut their result back to one.
Value FloatInput(const Node& node) {
  return IsFloat(TypeOf(node.Input())) ? node.Input() : node.Cast(node.Input(), DataType::Float64);
}
Value LikeInput(const Node& node, Value result) { return node.Cast(result, TypeOf(node.Input())); }

Value LogSumExp(Node& node) {
  Value x = FloatInput(node);
  Value largest = ReduceValue(node, Max, x, true);
  Value isFinite =
      node.Compare(ComparisonOperation::Less, node.Unary(Abs, largest), std::numeric_limits<double>::infinity());
  Value shift = node.Select(isFinite, largest, 0);
  return LikeInput(node,
                   node.Plus(node.Unary(Log, SumOf(node, node.Unary(Exp, node.Minus(x, shift)))), SumOf(node, shift)));
}

Value FindExtreme(Node& node, bool isLargest) {
  const int64_t axis = node.GetInt("axis", 0);
  const bool isLast = node.GetFlag("select_last_index");
  Value x = node.Input();
  Value index =
      &node.AddLayer(TopKDescriptor{1, axis, isLargest}, {isLast ? node.Reverse(x, axis) : x}).GetOutputSlot(1);
  if (isLast) index = node.Minus(node.Minus(node.Size(x, axis), 1), index);
  // A view either way, so that the values beside the indices aren't reported as the node's.
  return KeepsDims(node) ? node.Add(UnsqueezeDescriptor{}, index) : node.Squeeze(index, axis);
}

Value Accumulate(Node& node, CumulativeOperation operation) {
  return node.Add(
      CumulativeDescriptor{
          .operation = operation, .exclusive = node.GetFlag("exclusive"), .reverse = node.GetFlag("reverse")},
      node.Input(), node.Input(1));
}

constexpr Lowering kLowerings[] = {
    {"ArgMax", [](Node& node) { return FindExtreme(node, true); }},
    {"ArgMin", [](Node& node) { return FindExtreme(node, false); }},
    {"CumProd", [](Node& node) { return Accumulate(node, CumulativeOperation::Product); }},
    {"CumSum", [](Node& node) { return Accumulate(node, CumulativeOperation::Sum); }},
    {"ReduceL1", [](Node& node) { return SumOf(node, node.Unary(Abs, node.Input())); }},
    {"ReduceL2",
     [](Node& node) { return LikeInput(node, node.Unary(Sqrt, SumOf(node, node.Unary(Square, FloatInput(node))))); }},
    {"ReduceLogSum", [](Node& node) { return LikeInput(node, node.Unary(Log, SumOf(node, FloatInput(node)))); }},
    {"ReduceLogSumExp", LogSumExp},
    {"ReduceMax", Reduce<Max>},
    {"ReduceMean", Reduce<Mean>},
    {"ReduceMin", Reduce<Min>},
    {"ReduceProd", Reduce<Product>},
    {"ReduceSum", Reduce<Sum, 13>},
    {"ReduceSumSquare", [](Node& node) { return SumOf(node, node.Unary(Square, node.Input())); }},
};

}  // namespace

std::span<const Lowering> ReductionLowerings() { return kLowerings; }

}  // namespace weft::onnx
