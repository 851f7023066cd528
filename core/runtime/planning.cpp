#include <algorithm>

#include "runtime/plan.h"

namespace weft {
namespace {

using enum Storage::Kind;

void FindReaders(Plan& plan) {
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    const Step& step = plan.steps[index];
    // A subgraph may hand back one of its inputs as a result.
    const bool isFinal = step.LastLayer().GetType() == LayerType::Output || !step.subgraphs.empty();
    for (Storage* input : step.inputs) {
      input->readers.push_back(index);
      input->owner->lastStep = isFinal ? SIZE_MAX : std::max(input->owner->lastStep, index);
    }
  }
}

void DivideIntoStages(Plan& plan) {
  std::vector<Stage>& stages = plan.stages;
  stages.push_back({.firstStep = 0});
  std::vector<Storage*> lateOutputs;
  for (size_t index = 0; index < plan.steps.size(); ++index) {
    Step& step = plan.steps[index];
    std::vector<Storage*> deciders = step.shapeSources;
    std::erase_if(deciders,
                  [](Storage* source) { return source->owner->kind == Constant || source->owner->kind == Early; });
    const auto isRecent = [&](const Storage* source) { return source->firstStep >= stages.back().firstStep; };
    if (!lateOutputs.empty() || std::ranges::any_of(deciders, isRecent)) {
      stages.back().endStep = index;
      stages.push_back({.firstStep = index, .lateInputs = std::exchange(lateOutputs, {})});
    }
    for (Storage* decider : deciders) {
      decider->owner->lastStep = SIZE_MAX;
      stages.back().deciders.push_back({&decider->tensor, index});
    }
    step.isLate = !step.outputs.empty() && step.outputs.front()->kind == Late;
    if (step.isLate) lateOutputs = step.outputs;
  }
  stages.back().endStep = plan.steps.size();
  for (size_t stage = 0, index = 0; index < stages.back().firstStep; ++index) {
    while (index == stages[stage].endStep) ++stage;
    for (Storage* output : plan.steps[index].outputs) {
      if (output->kind == Planned && output->lastStep >= stages[stage].endStep) output->kind = Carried;
    }
  }
}

/// An If passes its arguments on, and its branches look after themselves.
bool FollowsStrides(LayerType type, size_t slot) {
  using enum LayerType;
  return type == Shape || type == Output || type == MemCopy || type == Concat || (type == UpdateCache && slot < 2) ||
         (type == Attention && (slot == 1 || slot == 2)) || (type == If && slot > 0);
}

std::optional<size_t> FindCacheAxis(const Step& step) {
  const Operation& operation = step.operations.back();
  const auto* concat = operation.descriptor.If<ConcatDescriptor>();
  const auto* update = operation.descriptor.If<UpdateCacheDescriptor>();
  if (concat == nullptr && update == nullptr) return {};
  const OutputSlot& past = *operation.layer->GetSource(0);
  const Shape& shape = past.GetTensorInfo().shape;
  if (past.GetLayer().GetType() != LayerType::Input || shape.empty()) return {};
  const int64_t given = concat != nullptr ? concat->axis : update->axis;
  // A layer has not been checked while one of its inputs has no rank.
  const auto axis = static_cast<size_t>(given < 0 ? given + std::ssize(shape) : given);
  return axis < shape.size() && shape[axis] == kOpen ? std::optional(axis) : std::nullopt;
}

void FindCaches(Plan& plan) {
  for (Step& step : plan.steps) {
    step.cacheAxis = FindCacheAxis(step);
    for (const Storage* input : step.inputs) {
      if (step.cacheAxis && &input->tensor == step.operations.back().inputs[0]) step.past = input;
    }
    for (const Operation& operation : step.operations) {
      for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
        if (FollowsStrides(operation.descriptor.Type(), slot)) continue;
        for (Storage* input : step.inputs) input->allowsRoom &= &input->tensor != operation.inputs[slot];
      }
    }
  }
}

}  // namespace

void PlanSteps(Plan& plan) {
  FindReaders(plan);
  DivideIntoStages(plan);
  FindCaches(plan);
}

}  // namespace weft
