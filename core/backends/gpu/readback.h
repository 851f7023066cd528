#pragma once

#include "backends/gpu/queue.h"

namespace weft::gpu {

/// Brings any number of tensors to the host in one trip. It can then be used again.
class Readback {
 public:
  explicit Readback(std::shared_ptr<Queue> queue) : queue_(std::move(queue)) {}

  /// `to` is dense. Both must stay as they are until Wait is done.
  void Add(const Tensor& from, const Tensor& to);
  bool IsEmpty() const { return parts_.empty(); }
  /// The first call submits all that is queued. It is done when that is, even with nothing added, and throws if the
  /// device has failed.
  Progress Wait();
  /// Forgets what was added, and never writes there.
  void Cancel();

 private:
  struct Part {
    const Tensor* from;
    const Tensor* to;
  };

  void Start();

  std::shared_ptr<Queue> queue_;
  std::vector<Part> parts_;
  /// Several only if one buffer can't hold all the parts.
  std::vector<std::unique_ptr<Object>> staging_;
  int64_t stagingBytes_ = 0;
  /// Those that a trip under way has asked to map.
  std::vector<Id> mapped_;
};

}  // namespace weft::gpu
