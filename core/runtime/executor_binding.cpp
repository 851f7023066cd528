#include <algorithm>

#include "base/numbers.h"
#include "runtime/arena_planner.h"
#include "runtime/executor_parts.h"

namespace weft {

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
  if (index >= boundStages_ || current != stage.boundTo) {
    boundStages_ = index;
    BindStage(stage);
    stage.boundTo = current;
    boundStages_ = index + 1;
  }
  stage_ = index;
}

void Executor::InferStep(Step& step) {
  const LayerType type = step.FirstLayer().GetType();
  // Control flow learns its shapes by running.
  if (type == LayerType::Input || type == LayerType::Constant || !step.partition->subgraphs.empty()) return;
  step.multiplyAdds = 0;
  for (Operation& operation : step.operations) {
    try {
      operation.Infer();
      if (step.partition->runsAtBinding) operation.Evaluate();
      for (size_t i = 0; i < operation.outputs.size(); ++i) {
        const TensorInfo& expected = operation.layer->GetOutputSlot(i).GetTensorInfo();
        Require(MayBeEqual(operation.Output(i).info, expected), "output ", i, " must be ", expected,
                ", but comes out as ", operation.Output(i).info);
      }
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
}

void Executor::BindStage(Stage& stage) {
  using enum Storage::Kind;
  const std::span<Step> steps = std::span(steps_).subspan(stage.firstStep, stage.endStep - stage.firstStep);
  ArenaPlanner planner;
  size_t index = stage.firstStep;
  for (Step& step : steps) {
    InferStep(step);
    // Every input is live from the start, since all are filled before the first step.
    const size_t firstUse = step.FirstLayer().GetType() == LayerType::Input ? 0 : index;
    for (Storage* output : step.outputs) {
      if (output->kind != Planned) continue;
      output->offset = planner.Place(static_cast<int64_t>(output->tensor.info.ByteCount()), firstUse, output->lastStep);
    }
    if (step.workload) step.scratchOffset = planner.Place(step.workload->Prepare(), index, index);
    ++index;
  }

  std::byte* arena = stage.arena.Reserve(planner.TotalBytes());
  for (Step& step : steps) {
    for (Storage* output : step.outputs) {
      if (output->kind == Planned) output->tensor.Place(arena + output->offset);
      if (output->kind == View) output->tensor.Place(output->owner->tensor.Data());
    }
    if (step.workload) step.workload->Bind(arena + step.scratchOffset);
  }
  for (const auto& [backend, factory] : context_->factories) factory->FinishBinding();
}

}  // namespace weft
