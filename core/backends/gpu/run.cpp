#include "backends/gpu/run.h"

#include <algorithm>
#include <array>

#include "layers/indexing.h"

namespace weft::gpu {
namespace {

constexpr size_t kMostTimers = kMostTimestamps / 2;
/// A system resets a GPU that is busy with one submit for seconds. This takes a laptop's about a quarter of one.
constexpr int64_t kMostBatchedMultiplyAdds = 50'000'000'000;

}  // namespace

void Run::Record::Allocate(Queue& queue, const TensorInfo& info) {
  onHost = Tensor::Zeros(info);
  buffer = queue.Allocate(static_cast<int64_t>(info.ByteCount()));
  onGpu = Tensor(info);
  onGpu.Place(*buffer, 0);
}

void Run::Start(bool isTimed) {
  readback_.Cancel();
  isWaiting_ = false;
  isTimed_ = isTimed;
  timers_.clear();
  timestamps_.clear();
  queue_->Check();
  if (fault_.buffer) queue_->Write(*fault_.buffer, 0, std::array<std::byte, 16>{});
}

void Run::NoteWork(int64_t multiplyAdds) {
  hasWork_ = true;
  batchedMultiplyAdds_ += multiplyAdds;
  if (batchedMultiplyAdds_ < kMostBatchedMultiplyAdds) return;
  queue_->Submit();
  batchedMultiplyAdds_ = 0;
}

Progress Run::Wait() {
  if (!hasWork_ && !HasFetches()) return Progress::Done;
  if (!std::exchange(isWaiting_, true)) {
    if (timers_.size() > timestamps_.size() * kMostTimers) ResolveTimers();
    for (const Record& record : timestamps_) Fetch(record.onGpu, record.onHost);
    if (fault_.buffer) Fetch(fault_.onGpu, fault_.onHost);
  }
  if (readback_.Wait() != Progress::Done) return Progress::Waiting;
  isWaiting_ = hasWork_ = false;
  batchedMultiplyAdds_ = 0;
  ReadTimers();
  ThrowFault();
  return Progress::Done;
}

const Buffer& Run::GetFaultBuffer() {
  if (!fault_.buffer) {
    fault_.Allocate(*queue_, {.shape = {4}, .type = DataType::Int32});
    queue_->Write(*fault_.buffer, 0, fault_.onHost.Bytes());
  }
  return *fault_.buffer;
}

int64_t Run::NumberOf(const Layer& layer) {
  if (std::ranges::count(checkingLayers_, &layer) == 0) checkingLayers_.push_back(&layer);
  return std::ranges::find(checkingLayers_, &layer) - checkingLayers_.begin() + 1;
}

void Run::ThrowFault() const {
  if (!fault_.buffer) return;
  const std::span<const int32_t> fault = fault_.onHost.Elements<const int32_t>();
  if (fault[0] == 0) return;
  try {
    FailForIndex(fault[1], fault[2]);
  } catch (const std::runtime_error& error) {
    // As a module of its own, this code can't catch the core's Error by that type.
    BlameInputs(*checkingLayers_[static_cast<size_t>(fault[0]) - 1], static_cast<const Error&>(error));
  }
}

uint32_t Run::StartTimer(std::optional<double>& ms) {
  if (timers_.size() == (timestamps_.size() + 1) * kMostTimers) ResolveTimers();
  timers_.push_back(&ms);
  return static_cast<uint32_t>(timers_.size() - (timestamps_.size() * kMostTimers));
}

void Run::ResolveTimers() {
  const size_t count = 2 * (timers_.size() - (timestamps_.size() * kMostTimers));
  if (!resolved_) resolved_ = queue_->CreateBuffer(kMostTimestamps * sizeof(int64_t), Usage::Timestamps);
  const Id resolved = resolved_->GetId();
  queue_->Add({Command::Kind::Resolve, resolved, static_cast<uint32_t>(count)}, {&resolved, 1});
  Record& record = timestamps_.emplace_back();
  record.Allocate(*queue_, {.shape = {static_cast<int64_t>(count)}, .type = DataType::Int64});
  queue_->CopyIn(resolved, record.onGpu);
}

void Run::ReadTimers() {
  constexpr double kNanosecondsPerMs = 1e6;
  for (size_t i = 0; i < timers_.size(); ++i) {
    const int64_t* pair = &timestamps_[i / kMostTimers].onHost.Elements<const int64_t>()[i % kMostTimers * 2];
    // A GPU may reset its clock in between.
    *timers_[i] = std::max(static_cast<double>(pair[1] - pair[0]), 0.0) / kNanosecondsPerMs;
  }
  timers_.clear();
  timestamps_.clear();
}

}  // namespace weft::gpu
