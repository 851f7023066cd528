// What the workloads of one loaded network share on the GPU.
#pragma once

#include <unordered_map>

#include "backends/gpu/queue.h"

namespace weft::gpu {

/// A constant of this size has a buffer of its own, which all its readers share. Smaller ones share a binding.
inline constexpr int64_t kLargeConstantBytes = 1 << 20;

/// A buffer that is replaced when it is too small.
class GrowingBuffer {
 public:
  const std::shared_ptr<Buffer>& Fit(Queue& queue, int64_t bytes);
  const std::shared_ptr<Buffer>& Get() const { return buffer_; }
  void Free() { buffer_.reset(); }

 private:
  std::shared_ptr<Buffer> buffer_;
};

class Resources {
 public:
  explicit Resources(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

  Queue& GetQueue() const { return *queue_; }

  /// Null until one is added for this outline. They are kept, since an earlier shape may come again.
  std::unique_ptr<Object>& PipelineFor(const std::string& outline) { return pipelines_[outline]; }
  /// Uploads a large constant, unless that has been done.
  std::shared_ptr<Buffer> Upload(const Tensor& constant);
  void FinishLoading() { uploaded_.clear(); }

  /// Where a tensor goes in runs that find it on the host, and whether the caller is the first to ask. That one uploads
  /// it, since workloads are made in the order in which they run.
  std::pair<GrowingBuffer*, bool> MirrorOf(const Tensor& tensor);
  /// Workloads take turns with these.
  GrowingBuffer& GetScratch(size_t index) { return scratch_[index]; }

 private:
  std::shared_ptr<Queue> queue_;
  std::unordered_map<std::string, std::unique_ptr<Object>> pipelines_;
  /// The tensors keep their memory alive, so that no other comes to have its address.
  std::vector<std::pair<Tensor, std::shared_ptr<Buffer>>> uploaded_;
  std::unordered_map<const Tensor*, GrowingBuffer> mirrors_;
  std::unordered_map<size_t, GrowingBuffer> scratch_;
};

}  // namespace weft::gpu
