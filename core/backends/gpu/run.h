// What one run of a network asks of the GPU besides its results: whether an index was out of range, and how long each
// workload took. Both come back on the trips that the results make.
#pragma once

#include <deque>

#include "backends/gpu/readback.h"

namespace weft::gpu {

class Run {
 public:
  explicit Run(std::shared_ptr<Queue> queue) : queue_(std::move(queue)), readback_(queue_) {}

  void Start(bool isTimed);
  void Fetch(const Tensor& from, const Tensor& to) { readback_.Add(from, to); }
  bool HasFetches() const { return !readback_.IsEmpty(); }
  /// Called after each workload has queued its dispatches.
  void NoteWork(int64_t multiplyAdds);
  /// For all the work so far, and what is to be fetched. With neither, it makes no trip.
  Progress Wait();

  /// Four words: the number of the layer, the index, the axis's size, and how many faults there were.
  const Buffer& GetFaultBuffer();
  /// From 1 on.
  int64_t NumberOf(const Layer& layer);

  bool IsTimed() const { return isTimed_; }
  /// For Command::e. The next Wait sets `ms` to the time that the dispatches with this timer took.
  uint32_t StartTimer(std::optional<double>& ms);

 private:
  /// A small tensor on the GPU, and its copy on the host.
  struct Record {
    void Allocate(Queue& queue, const TensorInfo& info);

    std::shared_ptr<Buffer> buffer;
    Tensor onGpu;
    Tensor onHost;
  };

  void ResolveTimers();
  void ReadTimers();
  void ThrowFault() const;

  std::shared_ptr<Queue> queue_;
  Readback readback_;
  bool hasWork_ = false;
  int64_t batchedMultiplyAdds_ = 0;
  bool isWaiting_ = false;

  Record fault_;
  std::vector<const Layer*> checkingLayers_;

  bool isTimed_ = false;
  std::vector<std::optional<double>*> timers_;
  /// One for each time that the query set has been used, which a long model fills.
  std::deque<Record> timestamps_;
  std::unique_ptr<Object> resolved_;
};

}  // namespace weft::gpu
