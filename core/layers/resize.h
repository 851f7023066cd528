#pragma once

#include <optional>
#include <vector>

#include "graph/operation.h"

namespace weft {

/// Where the outputs along an axis lie in the input.
template <class T>
struct ResizeSlope {
  T At(T output) const { return ((output + shift) * rise / run) + offset; }

  T shift;
  T rise;
  T run;
  T offset;
};

/// Resizing is done an axis at a time, and each output along an axis is a weighted sum of a few inputs.
struct ResizeAxis {
  size_t axis;
  int64_t size;
  size_t tapsPerOutput;
  /// `tapsPerOutput` of each for every output.
  Ints sources;
  Reals weights;
  /// Set if each output is a plain linear blend of the two inputs around its place.
  std::optional<ResizeSlope<double>> slope;
};

/// Whether each output is a copy of an input.
inline bool OnlyCopies(const ResizeDescriptor& resize) {
  return resize.method == ResizeMethod::Nearest && resize.coordinates != ResizeCoordinates::Region;
}

/// What a pixel at this distance counts for, in linear or cubic interpolation.
double FilterWeight(ResizeMethod method, double distance, double cubicCoefficient);

/// The axes that change, innermost first, since an outer axis is the cheaper one to do on the larger tensor.
std::vector<ResizeAxis> ResizeAxesOf(const Operation& operation, bool listsTaps = true);

/// Gives an axis the taps of the outputs from `first` up to `end`, in place of those that it has.
void ListResizeTaps(const Operation& operation, ResizeAxis& taps, int64_t first, int64_t end);

}  // namespace weft
