#pragma once

#include <memory>

#include "backends/accelerated/schedule.h"

namespace weft::accelerated {

/// Whether there are kernels for a layer that is not element-wise.
bool HasHead(const Layer& layer);
/// Whether element-wise layers after it may join its partition.
bool TakesChain(const Layer& layer);

std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations, Schedule schedule);

}  // namespace weft::accelerated
