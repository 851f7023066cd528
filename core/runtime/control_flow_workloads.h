#pragma once

#include "runtime/executor.h"

namespace weft {

/// For an If or Loop layer.
std::unique_ptr<Workload> CreateControlFlowWorkload(Operation& operation,
                                                    std::span<const std::unique_ptr<Executor>> subgraphs);

}  // namespace weft
