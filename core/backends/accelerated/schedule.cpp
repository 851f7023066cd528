#include "backends/accelerated/schedule.h"

#include "base/memory.h"

namespace weft::accelerated {

void Schedule::Restart(std::byte* scratch) {
  scratch_ = scratch;
  scratchBytes_ = 0;
  calls_.clear();
  arguments_.clear();
  tables_.clear();
}

void Schedule::Run() const {
  const char* arguments = arguments_.data();
  for (const Entry& call : calls_) call.kernel->function(arguments + call.offset);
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
}

}  // namespace weft::accelerated
