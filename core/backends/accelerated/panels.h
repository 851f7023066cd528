#pragma once

#include "backends/accelerated/schedule.h"

namespace weft::accelerated {

/// A [depth, columns] matrix in the order in which the product kernel reads it.
struct Panels {
  Address address;
  int64_t columns;
  /// The steps of one panel: all the taps of a convolution, times those for its input channels.
  int64_t depth;
  bool areColumnsFixed = true;
  bool isDepthFixed = true;
  /// One value for each column, or 0 for none.
  Address bias = 0;
  bool isInteger = false;
};

/// A [depth, columns] matrix with any strides, in elements.
struct StridedMatrix {
  int64_t depth;
  int64_t columns;
  int64_t depthStride;
  int64_t columnStride;

  int64_t PackedFloats() const;
};

/// The steps that this many input channels take: one each for float weights, and one for two otherwise.
int64_t CountSteps(const Tensor& weights, int64_t depth);

/// Packs constant weights, now. Each tap is a matrix that starts at one of the offsets.
Tensor Pack(const Tensor& weights, const StridedMatrix& matrix, const Ints& tapOffsets = {0});

/// Packs a matrix that changes, in each run. The columns that fill up the last panel are left undefined.
void SchedulePack(Schedule& schedule, Address source, const StridedMatrix& matrix, Address panels,
                  bool areColumnsFixed);
/// The same for int16.
void ScheduleIntegerPack(Schedule& schedule, Address source, const StridedMatrix& matrix, Address panels);
/// The same for floats of a fixed shape, from an offset on, into scratch memory.
Address SchedulePack(Schedule& schedule, const Tensor& weights, int64_t offset, const StridedMatrix& matrix);

}  // namespace weft::accelerated
