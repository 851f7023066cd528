#include "backends/cpu/heads.h"

namespace weft::cpu {

Outlet::Outlet(Schedule& schedule, const Chain& chain, const Tensor& head, const Tensor& result)
    : schedule_(&schedule), chain_(&chain), head_(&head), result_(&result) {}

Sink Outlet::Open(int64_t columns, bool areColumnsFixed) {
  std::optional<Sink> sink = FuseIntoHead(*chain_, columns);
  if (!sink) sink = {.address = OpenPlain(), .stride = columns};
  sink->isStrideFixed = areColumnsFixed;
  return *std::move(sink);
}

// The chain works in place, unless it broadcasts the head's results or narrows them.
Address Outlet::OpenPlain() {
  const int64_t count = Volume(head_->info.shape);
  unfused_ = head_->info.ByteCount() == result_->info.ByteCount() && count == Volume(result_->info.shape)
                 ? AddressOf(*result_)
                 : schedule_->Scratch(count);
  return *unfused_;
}

void Outlet::Close() {
  if (unfused_ && !chain_->IsEmpty()) ScheduleAlone(*schedule_, *chain_, *unfused_);
}

bool IsFixed(const Operation& operation, size_t input, size_t first, size_t last) {
  const TensorInfo& declared = operation.layer->GetSource(input)->GetTensorInfo();
  return declared.hasRank && Volume(declared.shape, first, last) != kOpen;
}

}  // namespace weft::cpu
