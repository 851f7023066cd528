#include "formats/onnx/rare/estimators.h"

namespace weft::onnx {
namespace {

Value Scores(Node& node, int64_t targets) {
  Value scores = DotsOfRows(node, RowsOf(node, node.Input()), ReadConstant(node, "coefficients", {targets, -1}));
  return node.GetReals("intercepts").empty() ? scores : node.Plus(scores, ReadConstant(node, "intercepts", {targets}));
}

Value LinearClassifier(Node& node) {
  // It tells how the model was trained.
  node.Ignore("multi_class");
  const Labels labels(node, "classlabels_ints");
  const PostTransform transform = ReadPostTransform(node);
  const bool hasOneScore = labels.Count() == 2 && node.GetReals("intercepts").size() == 1;
  Value scores = Scores(node, hasOneScore ? 1 : labels.Count());
  Value best = hasOneScore ? IsOver(node, scores, 0) : BestOf(node, scores);
  if (hasOneScore) scores = ScoreBothClasses(node, scores, transform == PostTransform::None);
  node.SetOutput(1, labels.NameColumns(node, Transform(node, scores, transform)));
  return labels.Pick(node, best);
}

Value LinearRegressor(Node& node) {
  const int64_t targets = node.GetInt("targets", 1);
  Require(targets > 0, "there must be a target");
  return Transform(node, Scores(node, targets), ReadPostTransform(node));
}

constexpr Lowering kLowerings[] = {
    {"ai.onnx.ml.LinearClassifier", LinearClassifier},
    {"ai.onnx.ml.LinearRegressor", LinearRegressor},
};

}  // namespace

std::span<const Lowering> LinearModelLowerings() { return kLowerings; }

}  // namespace weft::onnx
