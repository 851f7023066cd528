// What Attention's kernels share: where the rows of its tensors are, and the rules for scores and results.
#pragma once

#include "backends/gpu/planner.h"
#include "layers/attention.h"

namespace weft::gpu {

/// In the kernels, `head` numbers the heads of all batches.
struct AttentionSizes {
  AttentionSizes(const Planner& planner, const Operation& attention);

  /// Which tensors a kernel reaches, and so binds.
  enum class Reach : uint8_t { Inputs, Output, Both };

  /// Adds these, of which those that read give zeros past the end of a row:
  ///
  ///   startsOf(head) -> vec4u
  ///   readQuery, readKey, readValue(starts, row, column) -> vec4f
  ///   readMask(starts, row, key) -> f32
  ///   countVisible(rows: vec4u) -> vec4u
  ///   scoreOf(products: vec4f, masks: vec4f) -> vec4f
  ///   areWild(scores), for those that make a softmax NaN. Only the total weight is to take that on.
  ///   tamed(scores) -> vec4f, which has 0 for those
  ///   weightOf(tamedScores: vec4f, largest: vec4f) -> vec4f
  ///   weighted(values: vec4f, weight: f32) -> vec4f, which is 0 for a weight of 0 whatever the values are
  ///   finish(head, row, column, sum: vec4f, largest: f32, total: f32), which writes the result
  ///   kLowest, where a search for the largest score starts
  void AddRules(Kernel& kernel, Reach reach) const;

  const Operation* operation;
  AttentionLayout layout;
  Size heads = 0;
  Size allHeads = 0;
  /// What that is with each open size at 1.
  Size fewestHeads = 0;
  Size queries = 0;
  Size keys = 0;
};

/// Each lists its dispatches, which do nothing unless `isUsed` is 1.
void PlanAttentionTiles(Planner& planner, const AttentionSizes& sizes, Size isUsed);
void PlanAttentionRows(Planner& planner, const AttentionSizes& sizes, Size isUsed);

}  // namespace weft::gpu
