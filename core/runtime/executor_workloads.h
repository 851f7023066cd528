#pragma once

#include "runtime/executor.h"

namespace weft {

/// For layers that no backend runs. Null for those that have nothing to do in a run.
std::unique_ptr<Workload> CreateExecutorWorkload(Step& step, const ExecutionContext& context);

}  // namespace weft
