#pragma once

#include "graph/operation.h"

namespace weft {

/// The inputs of a TreeEnsemble layer that follow its rows.
inline constexpr size_t kTreeRoots = 1;
inline constexpr size_t kTreeNodes = 2;
inline constexpr size_t kTreeThresholds = 3;
inline constexpr size_t kTreeLeaves = 4;

struct TreeNode {
  int32_t feature;
  /// Where a row goes if its feature is at most the threshold, and where otherwise.
  int32_t ways[2];
};

/// Whether it has a tree, all its inputs but the first are constants, and their shapes have been checked.
bool HasConstantTrees(const Layer& layer);

/// The last feature that a node reads, or -1. Throws unless every way leads on to a later node or to a leaf, so that a
/// walk stays within the tensors and ends.
int32_t CheckTrees(const Operation& operation);
/// Throws unless the input's rows have that feature.
void RequireFeature(const Operation& operation, int32_t feature);

}  // namespace weft
