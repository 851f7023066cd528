#pragma once

#include <memory>

#include "backends/cpu/scheduling/schedule.h"
#include "backends/cpu/weights/weight_pool.h"

namespace weft::cpu {

std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations, Schedule schedule, WeightPool& weights);

}  // namespace weft::cpu
