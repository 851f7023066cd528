#pragma once

#include "backends/cpu/scheduling/schedule.h"
#include "backends/cpu/weights/packing.h"

namespace weft::cpu {

struct ByteRange {
  Address address;
  int64_t bytes;
};

/// A [depth, columns] matrix in the order in which the product kernel reads it.
struct Panels {
  Address address;
  int64_t columns;
  /// The steps of one panel: all the taps of a convolution, times those for its input channels.
  int64_t depth;
  bool areColumnsFixed = true;
  bool isDepthFixed = true;
  /// One value for each column, or None.
  Address bias = Address::None;
  WeightForm form;
  /// For panels in scratch memory: the weights that the next ones are made from.
  std::optional<ByteRange> following;
};

/// Packs a matrix that changes, in each run. The columns that fill up the last panel are left undefined.
void SchedulePack(Schedule& schedule, Address source, const StridedMatrix& matrix, Address panels,
                  bool areColumnsFixed);
/// The same for int16.
void ScheduleIntegerPack(Schedule& schedule, Address source, const StridedMatrix& matrix, Address panels);
/// The same for floats of a fixed shape, from an offset on, into scratch memory.
Address SchedulePack(Schedule& schedule, const Tensor& weights, int64_t offset, const StridedMatrix& matrix);

}  // namespace weft::cpu
