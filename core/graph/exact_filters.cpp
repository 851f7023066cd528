#include "graph/exact_filters.h"

#include <algorithm>
#include <cmath>

namespace weft {

bool HasExactFilter(std::span<const float> weights, size_t count, bool areInterleaved) {
  // Training leaves unused filters with next to nothing in them, which float16 rounds to a few equal weights.
  constexpr float kNegligible = 0x1p-20F;
  const size_t length = weights.size() / count;
  for (size_t filter = 0; filter < count; ++filter) {
    bool areRound = true;
    bool areAlike = true;
    float largest = 0;
    for (size_t i = 0; i < length && (areRound || areAlike); ++i) {
      const float size = std::abs(weights[areInterleaved ? (i * count) + filter : (filter * length) + i]);
      areRound = areRound && size * 256 == std::floor(size * 256);
      areAlike = areAlike && (size == 0 || largest == 0 || size == largest);
      largest = std::max(largest, size);
    }
    if ((areRound || areAlike) && largest > kNegligible) return true;
  }
  return false;
}

}  // namespace weft
