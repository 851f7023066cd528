#pragma once

#include <vector>

#include "weft/descriptors.h"

namespace weft {

struct PadAmount {
  int64_t before = 0;
  int64_t after = 0;

  bool operator==(const PadAmount&) const = default;
};

/// One for each axis. Throws if the lists don't fit the rank.
std::vector<PadAmount> ResolvePadAmounts(const PadDescriptor& pad, size_t rank);

}  // namespace weft
