#pragma once

#include "backends/cpu/scheduling/schedule.h"

namespace weft::cpu {

/// `nest` has the source's strides and then the destination's, in elements. With `isFixed`, the length of a
/// contiguous run is the same for all inputs.
void ScheduleCopy(Schedule& schedule, Address from, Address to, LoopNest nest, bool isFixed,
                  int elementBytes = kFloatBytes);

void ScheduleFill(Schedule& schedule, float value, Address to, int64_t count);

}  // namespace weft::cpu
