#include "backends/accelerated/schedule.h"

#include "base/memory.h"

namespace weft::accelerated {

void Schedule::Restart(std::byte* scratch) {
  scratch_ = scratch;
  scratchBytes_ = 0;
  calls_.clear();
  taskStarts_.assign(1, 0);
  stretches_.clear();
  isInLane_ = false;
  cyclesSinceBarrier_ = 0;
  arguments_.clear();
  tables_.clear();
}

void Schedule::Run() const {
  size_t first = 0;
  for (const Stretch& stretch : stretches_) {
    const Phase phase{calls_.data(), arguments_.data(),
                      std::span(taskStarts_).subspan(first, stretch.endTask + 1 - first)};
    if (stretch.isShared) {
      threads_->Run(phase);
    } else {
      phase.RunOnThisThread();
    }
    first = stretch.endTask;
  }
}

Address Schedule::Scratch(int64_t floats) {
  const Address address = codegen::AddressOf(scratch_) + static_cast<Address>(scratchBytes_);
  scratchBytes_ += RoundUp(CheckedMultiply(floats, kFloatBytes), kAlignment);
  return address;
}

Address Schedule::Table(std::span<const std::byte> bytes) {
  if (IsMeasuring()) return 0;
  return AddressOf(
      tables_.emplace_back(Tensor::CopyOf({.shape = {std::ssize(bytes)}, .type = DataType::Uint8}, bytes)));
}

void Schedule::Call(const Kernel* kernel, const void* arguments, size_t bytes) {
  if (IsMeasuring()) return;
  calls_.push_back({kernel, arguments_.size()});
  arguments_.append(static_cast<const char*>(arguments), bytes);
  if (!isInLane_) taskStarts_.push_back(static_cast<uint32_t>(calls_.size()));
}

void Schedule::Barrier(int64_t cycles) {
  // Handing out tasks and waiting for them takes about a microsecond, and their data changes caches.
  constexpr int64_t kLeastSharedCycles = 16'000;
  cyclesSinceBarrier_ += cycles;
  if (isInLane_) return;
  const size_t endTask = taskStarts_.size() - 1;
  const size_t tasks = endTask - (stretches_.empty() ? 0 : stretches_.back().endTask);
  const bool isShared = std::exchange(cyclesSinceBarrier_, 0) >= kLeastSharedCycles && tasks > 1 && CountThreads() > 1;
  if (!isShared && !stretches_.empty() && !stretches_.back().isShared) stretches_.pop_back();
  stretches_.push_back({endTask, isShared});
}

void Schedule::ForEachLane(int64_t count, int64_t lanes, codegen::Callback<void(int64_t, int64_t, int64_t)> body) {
  lanes = std::min(count, lanes);
  if (isInLane_ || lanes <= 1) return body(0, 0, count);
  for (int64_t lane = 0; lane < lanes; ++lane) {
    isInLane_ = true;
    body(lane, count * lane / lanes, count * (lane + 1) / lanes);
    isInLane_ = false;
    taskStarts_.push_back(static_cast<uint32_t>(calls_.size()));
  }
  Barrier(0);
}

}  // namespace weft::accelerated
