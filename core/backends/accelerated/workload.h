#pragma once

#include <memory>

#include "backends/accelerated/schedule.h"
#include "backends/accelerated/weight_pool.h"

namespace weft::accelerated {

std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations, Schedule schedule, WeightPool& weights);

}  // namespace weft::accelerated
