#pragma once

#include <vector>

#include "graph/operation.h"

namespace weft {

/// Resizing is done an axis at a time, and each output along an axis is a weighted sum of a few inputs.
struct ResizeAxis {
  size_t axis;
  int64_t size;
  size_t tapsPerOutput;
  /// `tapsPerOutput` of each for every output.
  Ints sources;
  Reals weights;
};

/// What a pixel at this distance counts for, in linear or cubic interpolation.
double FilterWeight(ResizeMethod method, double distance, double cubicCoefficient);

/// The axes that change, innermost first, since an outer axis is the cheaper one to do on the larger tensor.
std::vector<ResizeAxis> ResizeAxesOf(const Operation& operation);

}  // namespace weft
