#pragma once

#include "runtime/executor.h"

namespace weft {

/// For an If or Loop layer. It takes the subgraphs, and runs each in an executor of its own.
std::unique_ptr<Workload> CreateControlFlowWorkload(Operation& operation, std::vector<OptimizedNetwork>& subgraphs,
                                                    const std::shared_ptr<ExecutionContext>& context);

}  // namespace weft
