#include "formats/onnx/operators.h"

namespace weft::onnx {
namespace {

Value Loss(Node& node, Value logProbabilities) {
  const DataType type = TypeOf(logProbabilities);
  Value target = node.Input(1);
  Value counts = node.Has("ignore_index")
                     ? node.Compare(ComparisonOperation::NotEqual, target, node.GetInt("ignore_index"))
                     : node.Fill(node.Sizes(target), 1, DataType::Bool);
  target = node.Select(counts, target, 0);
  Value weights = node.OptionalInput(2) != nullptr ? node.Select(counts, node.Gather(node.Input(2), target), 0)
                                                   : node.Cast(counts, type);
  Value picked = node.Squeeze(
      node.Add(GatherNdDescriptor{Indexing::AlongAxis, 1}, logProbabilities, node.Unsqueeze(target, 1)), 1);
  Value losses = node.Times(node.Select(counts, node.Unary(UnaryOperation::Neg, picked), 0), weights);
  const size_t reduction = node.GetChoice("reduction", "mean, sum, none");
  if (reduction == 2) return losses;
  Value sum = node.Reduce(ReduceOperation::Sum, losses, {}, false);
  return reduction == 1 ? sum : node.Over(sum, node.Reduce(ReduceOperation::Sum, weights, {}, false));
}

Value SoftmaxCrossEntropyLoss(Node& node) {
  Value logProbabilities = node.Add(SoftmaxDescriptor{.axis = 1, .logarithm = true}, node.Input());
  node.SetOutput(1, logProbabilities);
  return Loss(node, logProbabilities);
}

constexpr Lowering kLowerings[] = {
    {"NegativeLogLikelihoodLoss", [](Node& node) { return Loss(node, node.Input()); }},
    {"SoftmaxCrossEntropyLoss", SoftmaxCrossEntropyLoss},
};

}  // namespace

std::span<const Lowering> LossLowerings() { return kLowerings; }

}  // namespace weft::onnx
