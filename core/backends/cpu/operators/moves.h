#pragma once

#include "backends/cpu/scheduling/schedule.h"
#include "layers/lines.h"

namespace weft::cpu {

/// `nest` has the source's strides and then the destination's, in elements. With `isFixed`, the length of a
/// contiguous run is the same for all inputs.
void ScheduleCopy(Schedule& schedule, Address from, Address to, LoopNest nest, bool isFixed,
                  int elementBytes = kFloatBytes);

/// Copies the slices along an axis that `count` indices name. `lines.inner` is in bytes.
void ScheduleGather(Schedule& schedule, Address from, Address to, const Lines& lines, Address indices, int64_t count,
                    size_t indexBytes);

void ScheduleFill(Schedule& schedule, float value, Address to, int64_t count);

}  // namespace weft::cpu
