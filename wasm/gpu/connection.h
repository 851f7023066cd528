#pragma once

#include "backends/gpu/queue.h"

namespace weft::js {

/// GpuAcc on one carrier. A runtime gets a new one after each failure, and its older models keep theirs.
struct Connection {
  bool HasFailed() const { return !queue->GetHost().GetFailure().empty(); }

  std::shared_ptr<gpu::Queue> queue;
  std::shared_ptr<const Backend> backend;
};

/// The latest.
Connection& TheConnection();

/// Of a tensor that lies on the GPU.
inline gpu::Queue& QueueOf(const Tensor& tensor) { return static_cast<gpu::Queue&>(*tensor.GetDevice()); }

}  // namespace weft::js
