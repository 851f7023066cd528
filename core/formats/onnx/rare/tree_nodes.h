// Spells each of ONNX's branches with the one test that a TreeEnsemble layer has: whether a feature is at most a
// threshold. That is exact, since x < t just if x is at most the float below t, and a set is a row of such bounds. A
// NaN fails the test, so a branch that sends it the other way tests the negated feature.
#pragma once

#include "formats/onnx/rare/forest.h"

namespace weft::onnx {

/// The inputs of the layer, but for its leaves.
struct TreeNodes {
  Value input;
  /// In the forest's order.
  std::vector<Forest::Way> roots;
  Value nodes;
  Value thresholds;
};

/// `order` is what Forest::ListBranches gives.
TreeNodes AddTreeNodes(const Node& node, Value rows, const Forest& forest, const std::vector<Forest::Way>& order);

}  // namespace weft::onnx
