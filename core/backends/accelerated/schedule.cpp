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
    const Phase phase{calls_.data(), reinterpret_cast<const char*>(arguments_.data()),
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
  calls_.push_back({kernel, arguments_.size() * sizeof(uint32_t)});
  const auto* words = static_cast<const uint32_t*>(arguments);
  arguments_.insert(arguments_.end(), words, words + (bytes / sizeof(uint32_t)));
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
  // A single lane is left open, so that threads can share the tasks within it.
  if (isInLane_ || (lanes <= 1 && CountThreads() > 1)) return body(0, 0, count);
  for (int64_t lane = 0; lane < lanes; ++lane) {
    isInLane_ = true;
    body(lane, count * lane / lanes, count * (lane + 1) / lanes);
    isInLane_ = false;
    taskStarts_.push_back(static_cast<uint32_t>(calls_.size()));
  }
  Barrier(0);
}

void Schedule::ForEachAlike(int64_t count, codegen::Callback<void(int64_t)> body) {
  body(0);
  const size_t second = calls_.size();
  const size_t secondArguments = arguments_.size();
  const int64_t cyclesBefore = cyclesSinceBarrier_;
  body(1);
  const size_t callsEach = calls_.size() - second;
  const size_t wordsEach = arguments_.size() - secondArguments;
  const auto rest = static_cast<size_t>(count - 2);
  cyclesSinceBarrier_ += (cyclesSinceBarrier_ - cyclesBefore) * (count - 2);
  for (size_t i = 0; i < rest * callsEach; ++i) {
    const KernelCall earlier = calls_[second + i];
    calls_.push_back({earlier.kernel, earlier.argumentOffset + (wordsEach * sizeof(uint32_t))});
  }
  arguments_.resize(arguments_.size() + (rest * wordsEach));
  const std::span<uint32_t> words = std::span(arguments_).subspan(secondArguments - wordsEach);
  for (size_t i = 2 * wordsEach; i < words.size(); ++i)
    words[i] = (2 * words[i - wordsEach]) - words[i - (2 * wordsEach)];
}

}  // namespace weft::accelerated
