// Gives a stage's tensors and scratch memory their offsets, so that those which are never needed together share bytes.
#pragma once

#include "runtime/plan.h"

namespace weft {

/// Whether the bytes that it needs now are close enough to those reserved for it that its place can stay.
bool FitsItsPlace(const Storage& storage);

/// Reserves what each one needs, sets the stage's totals, and gives it its buffers on the device.
void PlanPlaces(Stage& stage, std::span<Step> steps);

}  // namespace weft
