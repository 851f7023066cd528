#pragma once

#include "graph/operation.h"

namespace weft {

struct SliceRange {
  int64_t start = 0;
  int64_t step = 1;
  int64_t count = kOpen;
};

/// One for each axis of the input.
std::vector<SliceRange> SliceRangesOf(const Operation& operation);

}  // namespace weft
