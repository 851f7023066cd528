#include "backends/gpu/workload.h"

#include <algorithm>

#include "backends/gpu/dispatch.h"
#include "backends/gpu/operators/small_heads.h"
#include "base/clock.h"

namespace weft::gpu {
namespace {

class KernelWorkload final : public Workload, private Planner {
 public:
  KernelWorkload(std::span<const Operation> operations, Resources& resources, Run& run)
      : scope_(operations, resources, run, copiedConstants), resources_(&resources), run_(&run) {}

  void Bind(const Tensor& /*scratch*/) override {
    scope_.Bind();
    nextDispatch_ = 0;
    nextSize_ = 0;
    const Scope::Node* head = scope_.GetHead();
    const Scope::Node& last = scope_.GetLast();
    const Tensor& result = scope_.GetResult();
    if (head != nullptr) {
      multiplyAdds_ = 0;
      for (const Operation* each : scope_.GetHeads()) {
        if (const auto count = each->Definition().countMultiplyAdds) multiplyAdds_ += count(*each);
      }
      const bool isBroadcast = head->operation->Output().info.ElementCount() != result.info.ElementCount();
      if (isBroadcast) scope_.StoreHeadOutput();
      if (scope_.GetHeads().size() > 1) {
        PlanSmallHeads(*this, scope_.GetHeads());
      } else {
        head->kind->plan(*this, *head->operation);
      }
      if (isBroadcast) PlanElements(*this, result);
    } else if (last.kind != nullptr && last.kind->plan != nullptr) {
      last.kind->plan(*this, *last.operation);
    } else {
      PlanElements(*this, result);
    }
    for (size_t i = nextDispatch_; i < dispatches_.size(); ++i) dispatches_[i].Idle();
  }

  void Execute() override {
    scope_.UploadInputs();
    isEnqueued_ = false;
  }

  Progress Continue(int64_t& /*budget*/) override {
    Queue& queue = scope_.GetQueue();
    if (!isEnqueued_) {
      if (!std::ranges::all_of(dispatches_, [&](gpu::Dispatch& dispatch) { return dispatch.Prepare(queue); })) {
        queue.Check();
        return Progress::Waiting;
      }
      const uint32_t timer = run_->IsTimed() ? StartTimer() : 0;
      for (const gpu::Dispatch& dispatch : dispatches_) dispatch.Enqueue(queue, timer);
      run_->NoteWork(multiplyAdds_);
      isEnqueued_ = true;
    }
    if (!run_->IsTimed() || GetFeatures().hasTimestamps) return Progress::Done;
    // Without timestamps, each workload makes a trip of its own, which the host times.
    const Progress progress = run_->Wait();
    deviceMs_ = SteadyMilliseconds() - enqueuedAtMs_;
    return progress;
  }

  void Unbind() override {
    dispatches_.clear();
    scope_.Unbind();
  }

  std::optional<double> GetDeviceMs() const override { return deviceMs_; }

 private:
  const Features& GetFeatures() const override { return scope_.GetQueue().GetFeatures(); }
  Sizes SizesOf(const Tensor& tensor) const override { return scope_.SizesOf(tensor); }
  bool FitsOneKernel() const override { return scope_.CountBindings() <= kMostBindings; }
  int64_t CountLoads(const Tensor& tensor) const override { return scope_.CountLoads(tensor); }
  bool AllowsShortcut(const Operation& operation) const override { return scope_.AllowsShortcut(operation); }
  int64_t AtFirst(Size size) override {
    if (nextSize_ == firstSizes_.size()) firstSizes_.push_back(size.Now());
    return firstSizes_[nextSize_++];
  }
  const Tensor& Scratch(Size count, DataType type) override { return scope_.AddScratch(count, type); }

  void Dispatch(const Grid& grid, const std::function<void(Kernel&)>& emit) override {
    if (nextDispatch_ == dispatches_.size()) dispatches_.emplace_back();
    gpu::Dispatch& dispatch = dispatches_[nextDispatch_++];
    if (grid.groups.Is(0) || (grid.groups.Now() == 0 && dispatch.HasPipeline())) return dispatch.Idle();
    dispatch.Bind(scope_, *resources_, grid, emit);
  }

  uint32_t StartTimer() {
    deviceMs_ = 0;
    enqueuedAtMs_ = SteadyMilliseconds();
    const bool hasWork = !std::ranges::all_of(dispatches_, &gpu::Dispatch::IsIdle);
    return hasWork && GetFeatures().hasTimestamps ? run_->StartTimer(deviceMs_) : 0;
  }

  Scope scope_;
  Resources* resources_;
  Run* run_;
  std::vector<gpu::Dispatch> dispatches_;
  size_t nextDispatch_ = 0;
  Ints firstSizes_;
  size_t nextSize_ = 0;
  int64_t multiplyAdds_ = 0;
  bool isEnqueued_ = false;
  double enqueuedAtMs_ = 0;
  std::optional<double> deviceMs_;
};

class MemCopyWorkload final : public Workload {
 public:
  MemCopyWorkload(Operation& operation, Run& run) : operation_(&operation), run_(&run) {}

  void Execute() override {
    if (operation_->Input().GetDevice() == nullptr) return operation_->Compute();
    run_->Fetch(operation_->Input(), operation_->Output());
  }

  Progress Continue(int64_t& /*budget*/) override {
    return operation_->As<MemCopyDescriptor>().waits && run_->HasFetches() ? run_->Wait() : Progress::Done;
  }

 private:
  Operation* operation_;
  Run* run_;
};

}  // namespace

void PlanElements(Planner& planner, const Tensor& result) {
  planner.Dispatch(Grid::Each(DivideRoundingUp(Volume(planner.SizesOf(result)), 4)), [&](Kernel& kernel) {
    kernel.Main("$write(4u * item, $read(4u * item));",
                {{"read", kernel.Reader(result, Lanes::Four)}, {"write", kernel.Writer(result, Lanes::Four)}});
  });
}

std::unique_ptr<Workload> CreateWorkload(std::span<Operation> operations, Resources& resources, Run& run) {
  if (operations.back().descriptor.Type() == LayerType::MemCopy)
    return std::make_unique<MemCopyWorkload>(operations.back(), run);
  return std::make_unique<KernelWorkload>(operations, resources, run);
}

}  // namespace weft::gpu
