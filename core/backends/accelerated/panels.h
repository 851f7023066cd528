#pragma once

#include "backends/accelerated/schedule.h"

namespace weft::accelerated {

/// A [depth, columns] matrix in the order in which the product kernel reads it.
struct Panels {
  Address address;
  int64_t columns;
  /// The depth of one panel: all the taps of a convolution, times its input channels.
  int64_t depth;
  bool areColumnsFixed = true;
  bool isDepthFixed = true;
  /// One value for each column, or 0 for none.
  Address bias = 0;
};

/// A [depth, columns] matrix with any strides, in floats.
struct StridedMatrix {
  int64_t depth;
  int64_t columns;
  int64_t depthStride;
  int64_t columnStride;

  int64_t PackedFloats() const;
};

/// Packs constant weights, now. `panelDepth` is more than the matrix's depth when it is only some of a panel's taps.
void Pack(const float* source, const StridedMatrix& matrix, float* panels, int64_t panelDepth);
Tensor Pack(const float* source, const StridedMatrix& matrix);

/// Packs a tensor that changes, in each run. The columns that fill up the last panel are left undefined.
void SchedulePack(Schedule& schedule, Address source, const StridedMatrix& matrix, Address panels);

}  // namespace weft::accelerated
