#pragma once

#include "runtime/executor.h"

namespace weft {

/// For an If or Loop layer.
std::unique_ptr<Workload> CreateControlFlowWorkload(Step& step);

}  // namespace weft
