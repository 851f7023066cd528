#include "backends/cpu/scheduling/schedule.h"

#include "backends/cpu/scheduling/recorder.h"
#include "base/memory.h"

namespace weft::cpu {

Address AddressOf(const Tensor& tensor) noexcept {
  Recorder* recorder = Recorder::Active();
  return recorder != nullptr ? recorder->Locate(tensor) : codegen::AddressOf({tensor.Data(), 0});
}

void Schedule::Restart(std::byte* scratch) {
  scratch_ = scratch;
  scratchBytes_ = 0;
  calls_.clear();
  taskStarts_.assign(1, 0);
  stretches_.clear();
  isInTrack_ = false;
  cyclesSinceBarrier_ = 0;
  arguments_.clear();
  tables_.clear();
}

bool Schedule::Continue(int64_t& budget) {
  for (int64_t spent = 0; nextStretch_ < stretches_.size(); ++nextStretch_) {
    if (spent >= kCyclesBetweenPauses / 2) {
      budget -= std::exchange(spent, 0);
      if (budget <= 0) return false;
    }
    const Stretch& stretch = stretches_[nextStretch_];
    const size_t first = nextStretch_ > 0 ? stretches_[nextStretch_ - 1].endTask : 0;
    const Phase phase{calls_.data(), reinterpret_cast<const char*>(arguments_.data()),
                      std::span(taskStarts_).subspan(first, stretch.endTask + 1 - first)};
    if (stretch.isShared) {
      threads_->Run(phase);
    } else {
      phase.RunOnThisThread();
    }
    spent += stretch.cycles;
  }
  return true;
}

Address Schedule::Scratch(int64_t floats) {
  const Address address = Skip(codegen::AddressOf({scratch_, 0}), scratchBytes_, 1);
  scratchBytes_ += RoundUp(CheckedMultiply(floats, kFloatBytes), kAlignment);
  return address;
}

Address Schedule::Table(std::span<const std::byte> bytes) {
  if (IsMeasuring()) return Address::None;
  return AddressOf(
      tables_.emplace_back(Tensor::CopyOf({.shape = {std::ssize(bytes)}, .type = DataType::Uint8}, bytes)));
}

void Schedule::Call(const Kernel* kernel, const void* arguments, size_t bytes) {
  if (IsMeasuring()) return;
  calls_.push_back({kernel, arguments_.size() * sizeof(uint32_t)});
  const auto* words = static_cast<const uint32_t*>(arguments);
  arguments_.insert(arguments_.end(), words, words + (bytes / sizeof(uint32_t)));
  if (!isInTrack_) taskStarts_.push_back(static_cast<uint32_t>(calls_.size()));
}

void Schedule::Barrier(int64_t cycles) {
  if (!calls_.empty()) calls_.back().kernel->cycles += cycles;
  cyclesSinceBarrier_ += cycles;
  if (isInTrack_) return;
  cycles = std::exchange(cyclesSinceBarrier_, 0);
  const size_t firstTask = stretches_.empty() ? 0 : stretches_.back().endTask;
  auto tasks = static_cast<int64_t>(taskStarts_.size() - 1 - firstTask);
  if (tasks == 0) return;
  const bool isShared = tasks > 1 && CountThreads() > 1 && cycles >= threads_->leastSharedCycles;
  const int64_t mostCycles = threads_ != nullptr ? threads_->mostCyclesAtOnce : kCyclesBetweenPauses;
  if (isShared) cycles /= CountThreads();
  if (!isShared && !stretches_.empty() && !stretches_.back().isShared &&
      stretches_.back().cycles + cycles < mostCycles) {
    stretches_.back() = {taskStarts_.size() - 1, false, stretches_.back().cycles + cycles};
    return;
  }

  int64_t parts = (cycles / mostCycles) + 1;
  const int64_t callsPerTask = static_cast<int64_t>(calls_.size() - taskStarts_[firstTask]) / tasks;
  // With fewer tasks in a part, threads would wait long for the last one.
  const int64_t mostPartsOfWholeTasks = std::max<int64_t>(isShared ? tasks / (8 * CountThreads()) : tasks, 1);
  if (parts > mostPartsOfWholeTasks && callsPerTask > mostPartsOfWholeTasks) {
    parts = std::min(parts, callsPerTask);
    DivideTasks(firstTask, parts);
    tasks *= parts;
  } else {
    parts = std::min(parts, mostPartsOfWholeTasks);
  }
  for (int64_t part = 1; part <= parts; ++part)
    stretches_.push_back({firstTask + static_cast<size_t>(tasks * part / parts), isShared, cycles / parts});
}

void Schedule::DivideTasks(size_t firstTask, int64_t parts) {
  const std::vector<uint32_t> starts(taskStarts_.begin() + static_cast<ptrdiff_t>(firstTask), taskStarts_.end());
  const std::vector<KernelCall> calls(calls_.begin() + static_cast<ptrdiff_t>(starts.front()), calls_.end());
  taskStarts_.resize(firstTask + 1);
  uint32_t next = starts.front();
  for (int64_t part = 0; part < parts; ++part) {
    for (size_t task = 0; task + 1 < starts.size(); ++task) {
      const int64_t count = starts[task + 1] - starts[task];
      for (int64_t i = count * part / parts; i < count * (part + 1) / parts; ++i)
        calls_[next++] = calls[starts[task] - starts.front() + static_cast<size_t>(i)];
      taskStarts_.push_back(next);
    }
  }
}

void Schedule::ForEachTrack(int64_t count, int64_t tracks, codegen::Callback<void(int64_t, int64_t, int64_t)> body) {
  tracks = std::min(count, tracks);
  // A single track is left open, so that threads can share the tasks within it.
  if (isInTrack_ || (tracks <= 1 && CountThreads() > 1)) return body(0, 0, count);
  for (int64_t track = 0; track < tracks; ++track) {
    isInTrack_ = true;
    body(track, count * track / tracks, count * (track + 1) / tracks);
    isInTrack_ = false;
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

}  // namespace weft::cpu
