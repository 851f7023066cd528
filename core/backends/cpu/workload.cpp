#include "backends/cpu/workload.h"

#include <algorithm>

#include "backends/cpu/head_choice.h"
#include "backends/cpu/operators/scalars.h"
#include "backends/cpu/scheduling/recorder.h"

namespace weft::cpu {
namespace {

class KernelWorkload final : public Workload {
 public:
  KernelWorkload(std::span<Operation> operations, Schedule schedule, WeightPool& weights)
      : operations_(operations), chain_(operations), schedule_(std::move(schedule)) {
    const Operation& first = operations.front();
    if (operations.size() == 1 && IsPlainLogic(*first.layer)) head_ = CreateScalarHead(first);
    if (fusion::IsChainable(*first.layer)) return;
    head_ = FindHeadFactory(*first.layer)(first);
    copiedConstants = head_->copiedConstants;
    for (Tensor* packed : head_->packedWeights) weights.Share(*packed);
    if (head_->pendingPack) weights.Defer(*std::exchange(head_->pendingPack, {}));
  }

  int64_t Prepare() override {
    Plan(nullptr);
    return schedule_.ScratchBytes();
  }
  void Bind(const Tensor& scratch) override {
    Plan(scratch.Data());
    guard_ = head_ && hasResults_ ? head_->GetGuard() : Guard{};
    if (Recorder* recorder = Recorder::Active()) recorder->NoteBound(*this, schedule_, guard_);
  }
  void Execute() override {
    guard_.Check();
    schedule_.Rewind();
  }
  Progress Continue(int64_t& budget) override { return schedule_.Continue(budget) ? Progress::Done : Progress::Paused; }
  void Unbind() override { schedule_.Clear(); }

 private:
  void Plan(std::byte* scratch) {
    schedule_.Restart(scratch);
    const std::vector<Tensor*>& results = operations_.back().outputs;
    hasResults_ = std::ranges::any_of(results, [](const Tensor* result) { return Volume(result->info.shape) > 0; });
    if (!hasResults_) return;
    if (!head_) {
      // Only a chain that gives bytes may need scratch memory, for a table.
      if (!schedule_.IsMeasuring() || SizeOf(results.front()->info.type) == 1)
        ScheduleAlone(schedule_, chain_, Address::None);
      return;
    }
    Outlet outlet(schedule_, chain_, operations_.front().Output(), *results.front());
    head_->Plan(schedule_, outlet);
    outlet.Close();
  }

  std::span<Operation> operations_;
  Chain chain_;
  std::unique_ptr<Head> head_;
  Schedule schedule_;
  Guard guard_;
  bool hasResults_ = false;
};

}  // namespace

std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations, Schedule schedule, WeightPool& weights) {
  return std::make_unique<KernelWorkload>(operations, std::move(schedule), weights);
}

}  // namespace weft::cpu
