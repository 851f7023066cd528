// Tensors on their way between the host, the GPU and the application's buffers, outside any run.
#pragma once

#include "backends/gpu/readback.h"
#include "runtime/kept_tensor.h"

namespace weft::js {

/// Brings a kept tensor from the GPU to the host.
class HostCopy {
 public:
  explicit HostCopy(const Tensor& onGpu);

  /// Null while it is waiting.
  const KeptTensor* Advance();

 private:
  KeptTensor source_;
  std::unique_ptr<KeptTensor> copy_;
  gpu::Readback readback_;
  bool isDone_ = false;
};

/// A copy on the latest connection's GPU.
std::unique_ptr<KeptTensor> Upload(const Tensor& onHost);

/// A GPUBuffer on the latest connection's device. Each copy is submitted at once and alone, since the application may
/// change the buffer next, and since WebGPU drops all the commands that come with one that it refuses.
struct AppBuffer {
  /// `spare` is used if nothing else does, and is left holding the result's memory.
  std::unique_ptr<KeptTensor> Read(const TensorInfo& info, std::unique_ptr<KeptTensor>& spare) const;
  void Write(const Tensor& tensor) const;

  gpu::Id id;
  double bytes;
  /// For messages.
  std::string what;
};

}  // namespace weft::js
