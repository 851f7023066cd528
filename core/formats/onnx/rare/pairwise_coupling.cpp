// The second method of Wu, Lin and Weng (2004), which finds the p that sums to 1 and makes p' Q p least. It stops
// where libsvm does, which is early enough to show in the third digit.
#include "formats/onnx/rare/pairwise_coupling.h"

namespace weft::onnx {
namespace {

using enum ReduceOperation;

constexpr int64_t kMostRounds = 100;
constexpr double kTolerance = 0.005;

/// Improves each class's probability in turn, in the rows that have not settled.
Network MakeRound(const Node& node, Value matrices, Value start, int64_t classes) {
  Values captured;
  Body body(node.GetScope().GetBody(), captured);
  const Composer c(body.network, node.GetName());
  body.AddInput({.type = DataType::Int64});
  body.AddInput({.type = DataType::Bool});
  Value p = body.AddInput(start->GetTensorInfo());
  Value q = body.AddInput(matrices->GetTensorInfo());

  Value qp = c.Reduce(Sum, c.Times(q, c.Unsqueeze(p, 1)), {2}, false);
  const auto errors = [&] { return c.Minus(c.Reduce(Sum, c.Times(p, qp), {1}), qp); };
  Value error = c.Reduce(Max, c.Unary(UnaryOperation::Abs, errors()), {1});
  Value isUnsettled = c.Compare(ComparisonOperation::GreaterOrEqual, error, kTolerance / static_cast<double>(classes));
  Value places = c.Cast(c.Count(classes), DataType::Float32);
  for (int64_t i = 0; i < classes; ++i) {
    Value row = c.Gather(q, i, 1);
    Value step = c.Select(isUnsettled, c.Over(c.Slice(errors(), 1, i, i + 1), c.Slice(row, 1, i, i + 1)), 0);
    Value total = c.Plus(step, 1);
    p = c.Over(c.Plus(p, c.Select(c.Compare(ComparisonOperation::Equal, places, i), step, 0)), total);
    qp = c.Over(c.Plus(qp, c.Times(row, step)), total);
  }
  Value unsettled = c.Reduce(Sum, c.Cast(isUnsettled, DataType::Float32), {}, false);
  body.AddOutputs({c.Compare(ComparisonOperation::Greater, unsettled, 0), p});
  return body.Finish();
}

}  // namespace

Value SpreadPairs(const Node& node, Value shares, int64_t classes) {
  const auto count = static_cast<size_t>(classes);
  node.GetScope().GetModel().expansion.ChargeBytes(count * sizeof(int64_t), count);
  const int64_t pairs = classes * (classes - 1) / 2;
  Ints sources(count * count, 2 * pairs);
  int64_t pair = 0;
  for (size_t first = 0; first < count; ++first) {
    for (size_t second = first + 1; second < count; ++second, ++pair) {
      sources[(first * count) + second] = pair;
      sources[(second * count) + first] = pairs + pair;
    }
  }
  Value both = node.Add(ConcatDescriptor{1}, shares, node.Minus(1, shares));
  Value all = node.Add(PadDescriptor{.before = {0, 0}, .after = {0, 1}}, both);
  return node.Gather(all, node.Reshape(node.List(sources), Shape{classes, classes}), 1);
}

Value CouplePairs(const Node& node, Value table, int64_t classes) {
  constexpr size_t kLayersPerClass = 24;
  node.GetScope().GetModel().expansion.Charge(static_cast<size_t>(classes) * kLayersPerClass);
  Value losses = node.Transpose(table, {0, 2, 1});
  Value places = node.Count(classes);
  Value matrices = node.Select(node.Compare(ComparisonOperation::Equal, node.Unsqueeze(places, 1), places),
                               node.Reduce(Sum, node.Unary(UnaryOperation::Square, losses), {2}),
                               node.Unary(UnaryOperation::Neg, node.Times(table, losses)));
  Value even = node.Fill(node.Sizes(table, 0, 2), 1 / static_cast<double>(classes), DataType::Float32);
  const LoopDescriptor loop{.body = std::make_shared<Network>(MakeRound(node, matrices, even, classes)), .carried = 1};
  return node.Add(loop, {node.Scalar(kMostRounds, DataType::Int64), node.Scalar(1, DataType::Bool), even, matrices});
}

}  // namespace weft::onnx
