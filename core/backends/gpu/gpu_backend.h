#pragma once

#include "backends/gpu/queue.h"

namespace weft {

/// GpuAcc. Networks that are loaded on one queue can pass tensors to each other there.
std::shared_ptr<const Backend> CreateGpuBackend(std::shared_ptr<gpu::Queue> queue);

}  // namespace weft
