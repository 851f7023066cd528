#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "weft/layer.h"

namespace weft {

struct PadAmount {
  int64_t before = 0;
  int64_t after = 0;

  bool operator==(const PadAmount&) const = default;
};

/// One for each axis. Throws if the lists don't fit the rank.
std::vector<PadAmount> ResolvePadAmounts(const PadDescriptor& pad, size_t rank);

/// The amounts of a Pad layer whose fields and rank are fixed and that fills with zeros. Nothing for any other layer.
std::optional<std::vector<PadAmount>> FindZeroPadding(const Layer& layer);

/// Whether a convolution's or pooling's padBefore and padAfter are all 0.
template <class D>
bool HasZeroPads(const D& descriptor) {
  const auto isZero = [](int64_t amount) { return amount == 0; };
  return std::ranges::all_of(descriptor.padBefore, isZero) && std::ranges::all_of(descriptor.padAfter, isZero);
}

}  // namespace weft
