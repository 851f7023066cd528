#pragma once

#include <algorithm>

#include "graph/operation.h"

namespace weft {

/// A mask at or below the first hides its key, and one at or below the second takes the place of the key's score.
inline constexpr float kHidingMask = -1000;
inline constexpr float kReplacingMask = -1e30F;

/// An Attention layer with its sizes and layouts resolved.
struct AttentionLayout {
  /// In elements, and 0 along an axis of size 1. The last axis, of features or of a mask's keys, is the innermost.
  struct Strides {
    int64_t batch = 0;
    int64_t head = 0;
    int64_t row = 0;
    int64_t column = 0;
  };

  int64_t batch;
  int64_t heads;
  /// Head h reads the keys and values of head h / headsPerGroup.
  int64_t headsPerGroup;
  int64_t queries;
  int64_t keys;
  /// Of a query or key, and of a value or result.
  int64_t features;
  int64_t valueFeatures;
  double scale;
  /// Query i sees the keys up to i + reach. Without a causal mask that is all of them.
  int64_t reach;
  Strides query;
  Strides key;
  Strides value;
  Strides mask;
  Strides output;
  /// 0 if all heads share a sink.
  int64_t sinkStride;

  int64_t CountVisibleKeys(int64_t row) const { return std::clamp<int64_t>(row + reach + 1, 0, keys); }
};

/// Needs fixed shapes.
AttentionLayout AttentionLayoutOf(const Operation& operation);

}  // namespace weft
