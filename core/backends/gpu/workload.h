#pragma once

#include "backends/gpu/resources.h"
#include "backends/gpu/run.h"

namespace weft::gpu {

/// For a partition that GpuAcc has formed, or a MemCopy.
std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations, Resources& resources, Run& run);

}  // namespace weft::gpu
