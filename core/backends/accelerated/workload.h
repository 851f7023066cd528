#pragma once

#include <memory>

#include "backends/accelerated/schedule.h"

namespace weft::accelerated {

std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations, Schedule schedule);

}  // namespace weft::accelerated
