#pragma once

#include "backends/gpu/planner.h"

namespace weft::gpu {

/// For Operator::plan: a dispatch for each Move that the layer lists. One that moves nothing, as the old entries of a
/// cache that grows in place, is left out.
void PlanCopies(Planner& planner, const Operation& operation);

}  // namespace weft::gpu
