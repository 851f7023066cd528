#include <algorithm>

#include "base/numbers.h"
#include "runtime/arena_planner.h"
#include "runtime/executor_parts.h"

namespace weft {

void CheckOutputs(const Operation& operation, bool areFinal) {
  for (size_t i = 0; i < operation.outputs.size(); ++i) {
    const TensorInfo& expected = operation.layer->GetOutputSlot(i).GetTensorInfo();
    const TensorInfo& info = operation.Output(i).info;
    // A size stays open if a field holds the very number that stands for an unknown one.
    Require(MayBeEqual(info, expected) && (!areFinal || info.IsFixed()), "output ", i, " must be ", expected,
            ", but comes out as ", info);
    if (areFinal && operation.Definition().allocatesOutputs) CheckLimits(info);
  }
}

void Executor::EnterStage(size_t index) {
  Stage& stage = stages_[index];
  Ints& current = stage.current;
  current.clear();
  for (const Tensor* decider : stage.deciders) {
    for (const std::byte byte : decider->Bytes()) current.push_back(static_cast<int64_t>(byte));
  }
  for (const Tensor* late : stage.lateInputs) {
    current.push_back(reinterpret_cast<intptr_t>(late->Data()));
    current.push_back(std::ssize(late->info.shape));
    current.insert(current.end(), late->info.shape.begin(), late->info.shape.end());
  }
  if (index >= boundStages_ || current != stage.boundTo || stage.arena != arena_.Data()) {
    boundStages_ = index;
    BindStage(stage);
    stage.boundTo = current;
    stage.arena = arena_.Data();
    boundStages_ = index + 1;
  }
  stage_ = index;
}

void Executor::Unbind() {
  boundStages_ = 0;
  arena_ = {};
  for (Stage& stage : stages_) stage.kept = {};
  for (const Step& step : steps_) {
    if (step.workload) step.workload->Unbind();
    for (const auto& subgraph : step.subgraphs) subgraph->Unbind();
  }
}

Executor::MemoryUse Executor::GetMemoryUse() const {
  using enum Storage::Kind;
  MemoryUse use;
  for (const Stage& stage : stages_) use.workingBytes = std::max(use.workingBytes, stage.arenaBytes);
  for (const Stage& stage : stages_) use.workingBytes += stage.keptBytes;
  for (const Storage& storage : storage_) {
    const bool isApart = storage.kind == Constant || storage.kind == Early || storage.kind == Late;
    if (!isApart || !storage.tensor.info.IsFixed()) continue;
    (storage.kind == Constant ? use.weightBytes : use.workingBytes) +=
        static_cast<int64_t>(storage.tensor.info.ByteCount());
  }
  for (const Step& step : steps_) {
    for (const auto& subgraph : step.subgraphs) {
      const MemoryUse inner = subgraph->GetMemoryUse();
      use.weightBytes += inner.weightBytes;
      use.workingBytes += inner.workingBytes;
    }
  }
  return use;
}

void Executor::InferStep(Step& step) {
  // A step is charged even if it is tiny, so that an endless loop of them still pauses.
  constexpr int64_t kLeastCharge = 1000;
  // The application's code may take any time, so the host should look at the clock after it.
  constexpr int64_t kCallbackCharge = 1 << 24;
  const LayerType type = step.FirstLayer().GetType();
  step.charge = type == LayerType::Custom || type == LayerType::Debug ? kCallbackCharge : kLeastCharge;
  // Control flow learns its shapes by running.
  if (type == LayerType::Input || type == LayerType::Constant || !step.partition->subgraphs.empty()) return;
  step.multiplyAdds = 0;
  for (Operation& operation : step.operations) {
    try {
      operation.Infer();
      if (step.partition->runsAtBinding) operation.Evaluate();
      CheckOutputs(operation, /*areFinal=*/!operation.Definition().allocatesOutputs || step.partition->runsAtBinding);
      if (const auto count = operation.Definition().countMultiplyAdds) step.multiplyAdds += count(operation);
    } catch (const Error& error) {
      BlameInputs(*operation.layer, error);
    }
  }
  if (!step.workload) return;
  step.bytes = 0;
  for (const auto* side : {&step.inputs, &step.outputs}) {
    for (const Storage* storage : *side) {
      if (storage->tensor.info.IsFixed()) step.bytes += static_cast<int64_t>(storage->tensor.info.ByteCount());
    }
  }
  step.charge += step.multiplyAdds + step.bytes;
}

void Executor::BindStage(Stage& stage) {
  using enum Storage::Kind;
  const std::span<Step> steps = std::span(steps_).subspan(stage.firstStep, stage.endStep - stage.firstStep);
  ArenaPlanner planner;
  int64_t keptBytes = 0;
  size_t index = stage.firstStep;
  for (Step& step : steps) {
    InferStep(step);
    // Every input is live from the start, since all are filled before the first step.
    const size_t firstUse = step.FirstLayer().GetType() == LayerType::Input ? 0 : index;
    for (Storage* output : step.outputs) {
      if (output->kind != Planned && output->kind != Kept) continue;
      const auto bytes = static_cast<int64_t>(output->tensor.info.ByteCount());
      output->offset = output->kind == Kept ? std::exchange(keptBytes, keptBytes + RoundUp(bytes, kAlignment))
                                            : planner.Place(bytes, firstUse, output->lastStep);
    }
    if (step.workload) step.scratchOffset = planner.Place(step.workload->Prepare(), index, index);
    ++index;
  }

  std::byte* arena = arena_.Reserve(planner.TotalBytes());
  std::byte* kept = stage.kept.Reserve(keptBytes);
  stage.arenaBytes = planner.TotalBytes();
  stage.keptBytes = keptBytes;
  for (Step& step : steps) {
    for (Storage* output : step.outputs) {
      if (output->kind == Planned) output->tensor.Place(arena + output->offset);
      if (output->kind == Kept) output->tensor.Place(kept + output->offset);
      if (output->kind == View) output->tensor.Place(output->owner->tensor.Data());
    }
    if (step.workload) step.workload->Bind(arena + step.scratchOffset);
  }
  for (const auto& [backend, factory] : context_->factories) factory->FinishBinding();
}

}  // namespace weft
