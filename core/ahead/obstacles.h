#pragma once

#include "runtime/plan.h"

namespace weft::ahead {

/// Throws Unsupported if the plan has steps that need a runtime, and names their layers.
void RefuseObstacles(const Plan& plan);
/// The same for state that changes its shape, as a decoder's cache does. The network's shapes must be inferred.
void RefuseGrowingState(const Network& network, const StateOptions& state);

}  // namespace weft::ahead
