#include "runtime/executor.h"

#include <algorithm>
#include <chrono>

#include "runtime/executor_parts.h"

namespace weft {
namespace {

double NowMs() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void CheckInputShape(const Executor::Port& port, const Shape& shape) {
  const TensorInfo given{.shape = shape, .type = port.info.type};
  if (!given.IsFixed() || !MayBeEqual(given, port.info)) {
    Fail(ErrorCode::InvalidInput, "the input '", port.key, "' must be ", port.info, ", but has the shape ", shape);
  }
  CheckLimits(given);
}

}  // namespace

/// A run that fails frees its memory. It may have failed for want of more, and a smaller run must then have room.
class Executor::RunGuard {
 public:
  explicit RunGuard(Executor& executor) : executor_(&executor) { executor.isAdvancing_ = true; }
  RunGuard(const RunGuard&) = delete;
  RunGuard& operator=(const RunGuard&) = delete;
  ~RunGuard() {
    executor_->isAdvancing_ = false;
    if (hasFailed) executor_->Unbind();
  }

  bool hasFailed = true;

 private:
  Executor* executor_;
};

void Executor::Start(std::span<const Shape> inputShapes) {
  if (isAdvancing_) Fail(ErrorCode::InvalidState, "a model can't be run from inside its own run");
  if (inputShapes.size() != inputs_.size()) {
    Fail(ErrorCode::InvalidInput, "expected ", inputs_.size(), " inputs, but got ", inputShapes.size());
  }
  isStarted_ = false;
  for (size_t i = 0; i < inputs_.size(); ++i) SetInputShape(inputs_[i], inputShapes[i]);
  for (const auto& [backend, factory] : context_->factories) {
    if (factory->Trim()) Unbind();
  }
  RunGuard guard(*this);
  Rewind();
  guard.hasFailed = false;
  if (!context_->isProfiling) return;
  ++context_->timedRuns;
  context_->runStartMs = NowMs();
}

void Executor::StartOn(std::span<const Tensor* const> inputs) {
  for (const Port& port : inputs_) {
    const Tensor& input = *inputs[static_cast<size_t>(port.bindingId)];
    SetInputShape(port, input.info.shape);
    if (port.tensor->Data() == input.Data()) continue;
    boundStages_ = 0;
    port.tensor->Place(input.Data());
  }
  Rewind();
}

void Executor::SetInputShape(const Port& port, const Shape& shape) {
  TensorInfo& info = port.tensor->info;
  if (boundStages_ > 0 && info.shape == shape) return;
  CheckInputShape(port, shape);
  boundStages_ = 0;
  info = {.shape = shape, .type = info.type};
}

void Executor::Rewind() {
  EnterStage(0);
  nextStep_ = 0;
  isInsideStep_ = false;
  isStarted_ = true;
}

bool Executor::RunStep(Step& step, int64_t& budget) {
  const bool isProfiling = context_->isProfiling;
  const double startMs = isProfiling ? NowMs() : 0;
  if (!isInsideStep_) {
    if (isProfiling && std::exchange(step.timedRun, context_->timedRuns) != context_->timedRuns) {
      step.startMs = startMs - context_->runStartMs;
      step.durationMs = 0;
      step.timesRun = 0;
    }
    if (isProfiling) ++step.timesRun;
    step.workload->Execute();
    budget -= step.charge;
  }
  isInsideStep_ = !step.workload->Continue(budget);
  const Operation& last = step.operations.back();
  if (!isInsideStep_ && last.Definition().allocatesOutputs) CheckOutputs(last, /*areFinal=*/true);
  if (isProfiling) step.durationMs += NowMs() - startMs;
  return !isInsideStep_;
}

bool Executor::Advance(int64_t& budget) {
  if (!isStarted_ || isAdvancing_) Fail(ErrorCode::InvalidState, "there is no run to carry on with");
  RunGuard guard(*this);
  // It stays unset if a step throws, which ends the run.
  isStarted_ = false;
  for (; nextStep_ < steps_.size(); ++nextStep_) {
    if (nextStep_ == stages_[stage_].endStep) EnterStage(stage_ + 1);
    Step& step = steps_[nextStep_];
    if (!step.workload) continue;
    try {
      if (budget <= 0 || !RunStep(step, budget)) {
        isStarted_ = true;
        break;
      }
    } catch (const Error& error) {
      if (step.FirstLayer().GetType() == LayerType::Debug) throw;
      BlameInputs(step.FirstLayer(), error);
    }
  }
  guard.hasFailed = false;
  return !isStarted_;
}

std::vector<LayerProfile> Executor::GetProfile() const {
  std::vector<LayerProfile> profile;
  for (const Step& step : steps_) {
    const Layer& main = step.partition->GetMainLayer();
    if (step.timedRun != context_->timedRuns || main.GetType() == LayerType::Debug) continue;
    profile.push_back({.name = main.GetName(),
                       .type = main.GetType(),
                       .backend = step.partition->GetBackendId(),
                       .fused = step.partition->GetFusedNames(),
                       .startMs = step.startMs,
                       .durationMs = step.durationMs,
                       .multiplyAdds = step.multiplyAdds * step.timesRun,
                       .bytes = step.bytes * step.timesRun,
                       .layerGuid = main.GetGuid()});
    const size_t own = profile.size() - 1;
    for (const auto& subgraph : step.subgraphs) {
      for (LayerProfile& inner : subgraph->GetProfile()) {
        profile[own].durationMs = std::max(profile[own].durationMs - inner.durationMs, 0.0);
        profile.push_back(std::move(inner));
      }
    }
  }
  return profile;
}

}  // namespace weft
