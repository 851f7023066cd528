#pragma once

#include "graph/operation.h"

namespace weft {

/// A box may be far larger than the image. So a bin that takes a sample for each pixel skips those that lie over this
/// many pixels before the image, and then takes at most the image's size and three such margins.
inline constexpr int kRoiMargin = 3;

/// How many pixels a bin may read along an axis, 1 or 2, whatever the boxes are. A pixel may count more than once.
int64_t MostRoiTaps(const Operation& operation, size_t axis);

}  // namespace weft
