// Sorting for the reference kernels, written once for all types, since each copy of a sort is kilobytes of code.
#pragma once

#include <vector>

#include "weft/tensor.h"

namespace weft {

/// A number for each element that sorts as the element does. A NaN is the largest. Flipping every bit
/// reverses the order.
std::vector<uint64_t> SortKeysOf(const Tensor& tensor, uint64_t flip = 0);

uint64_t SortKeyOf(double value);

/// Of equal keys, the earlier comes first.
struct Ranked {
  uint64_t key;
  size_t position;

  bool operator<(const Ranked& other) const { return key != other.key ? key < other.key : position < other.position; }
};

/// Up to here, shifting a sorted list is quicker than a heap, whose every step is a guess to the processor.
inline constexpr size_t kMostShifted = 128;

/// Fills `first` as RankKeys does, but works out only the keys of the floats that may belong there.
void RankFloats(const float* values, size_t count, size_t step, uint64_t flip, std::span<Ranked> first);

/// Leaves in `first` the first `kept` of `count` keys that are `step` apart, in order.
void RankKeys(const uint64_t* keys, size_t count, size_t step, size_t kept, std::vector<Ranked>& first);

}  // namespace weft
