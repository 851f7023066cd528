#include "runtime/executor.h"

#include "base/clock.h"

namespace weft {
namespace {

Plan& Load(Plan& plan, OptimizedNetwork& network, const std::shared_ptr<ExecutionContext>& context) {
  LoadSteps(plan, network, context);
  PlanSteps(plan);
  return plan;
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
    if (!hasFailed) return;
    executor_->Unbind();
    executor_->context_->held.clear();
  }

  bool hasFailed = true;

 private:
  Executor* executor_;
};

Executor::Executor(OptimizedNetwork network, const StateOptions& state)
    : Executor(std::make_unique<OptimizedNetwork>(std::move(network)), state) {
  while (LoadMore()) continue;
}

Executor::Executor(std::unique_ptr<OptimizedNetwork> network, const StateOptions& state)
    : Executor(*network, std::make_shared<ExecutionContext>(), state) {
  ownedNetwork_ = std::move(network);
}

Executor::Executor(OptimizedNetwork& subgraph, std::shared_ptr<ExecutionContext> context, const StateOptions& state)
    : network_(&subgraph),
      context_(std::move(context)),
      binder_(Load(plan_, subgraph, context_), *context_),
      state_(plan_, state) {
  for (const State::Link& link : state_.Links()) {
    Keep(*link.output, true);
    WillRead(*link.output, false);
  }
}

Executor::~Executor() = default;

void Executor::Keep(const Port& output, bool isKept) {
  if (isKept == output.isKept || (!isKept && state_.IsOutput(output))) return;
  plan_.outputs[static_cast<size_t>(&output - plan_.outputs.data())].isKept = isKept;
  haveKeptChanged_ = true;
}

void Executor::WillRead(const Port& output, bool isRead) {
  plan_.outputs[static_cast<size_t>(&output - plan_.outputs.data())].isRead = isRead;
}

void Executor::Start(std::span<Feed> feeds, bool bindsLater) {
  if (isAdvancing_) Fail(ErrorCode::InvalidState, "a model can't be run from inside its own run");
  if (feeds.size() != plan_.inputs.size())
    Fail(ErrorCode::InvalidInput, "expected ", plan_.inputs.size(), " inputs, but got ", feeds.size());
  Finish(/*advancesState=*/false);
  if (context_->deviceFactory != nullptr) context_->deviceFactory->StartRun(context_->isProfiling);
  state_.Supply(feeds);
  for (size_t i = 0; i < feeds.size(); ++i) {
    const Feed& feed = feeds[i];
    if (feed.tensor != nullptr && !feed.isMissing && KeptTensor::CanShare(*feed.tensor))
      context_->held.push_back(std::make_unique<KeptTensor>(*feed.tensor));
    binder_.SetInput(plan_.inputs[i], feed.GetShape(), feed.tensor);
  }
  for (const auto& [backend, factory] : context_->factories) {
    if (factory->Trim()) Unbind();
  }
  if (context_->isProfiling) {
    ++context_->timedRuns;
    context_->runStartMs = SteadyMilliseconds();
  }
  RunGuard guard(*this);
  Rewind();
  if (int64_t budget = kUnlimited; !bindsLater) binder_.BindWorkloads(budget);
  guard.hasFailed = false;
}

void Executor::StartOn(std::span<const Tensor* const> inputs) {
  for (const Port& port : plan_.inputs) {
    const Tensor* input = inputs[static_cast<size_t>(port.bindingId)];
    binder_.SetInput(port, input->info.shape, input);
  }
  Rewind();
}

void Executor::Rewind() {
  if (std::exchange(haveKeptChanged_, false)) binder_.UpdateKept();
  binder_.Enter(plan_.stages[stage_ = 0]);
  nextStep_ = 0;
  isInsideStep_ = false;
  isFetching_ = false;
  isStarted_ = true;
}

void Executor::Unbind() {
  binder_.Unbind();
  for (const Step& step : plan_.steps) {
    for (const auto& subgraph : step.subgraphs) subgraph->Unbind();
  }
}

Progress Executor::RunStep(Step& step, int64_t& budget) {
  const bool isProfiling = context_->isProfiling;
  const double startMs = isProfiling ? SteadyMilliseconds() : 0;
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
  const Progress progress = step.workload->Continue(budget);
  isInsideStep_ = progress != Progress::Done;
  if (!isInsideStep_ && step.isLate) CheckOutputs(step.operations.back(), /*areFinal=*/true);
  if (isProfiling) step.durationMs += SteadyMilliseconds() - startMs;
  return progress;
}

Progress Executor::Advance(int64_t& budget) {
  if (!isStarted_ || isAdvancing_) Fail(ErrorCode::InvalidState, "there is no run to carry on with");
  RunGuard guard(*this);
  // It stays unset if a step throws, which ends the run.
  isStarted_ = false;
  Progress progress = Progress::Done;
  for (; nextStep_ < plan_.steps.size(); ++nextStep_) {
    if (nextStep_ == plan_.stages[stage_].endStep) binder_.Enter(plan_.stages[++stage_]);
    if (binder_.HasUnbound() && !binder_.BindWorkloads(budget)) {
      progress = Progress::Paused;
      break;
    }
    Step& step = plan_.steps[nextStep_];
    if (!step.workload) continue;
    try {
      progress = budget > 0 ? RunStep(step, budget) : Progress::Paused;
    } catch (const Error& error) {
      // What a device reports comes from earlier work.
      const LayerType type = step.LastLayer().GetType();
      if (type == LayerType::Debug || type == LayerType::MemCopy || error.Code() == ErrorCode::GpuFailed) throw;
      BlameInputs(step.LastLayer(), error);
    }
    if (progress != Progress::Done) break;
  }
  if (progress == Progress::Done && ownedNetwork_ && context_->deviceFactory != nullptr) progress = FinishOnDevice();
  guard.hasFailed = false;
  isStarted_ = progress != Progress::Done;
  return progress;
}

Progress Executor::FinishOnDevice() {
  for (Port& output : plan_.outputs) {
    if (isFetching_ || !output.isRead || output.tensor->GetDevice() == nullptr) continue;
    if (!output.fetched.HasMemory() || output.fetched.info.shape != output.tensor->info.shape) {
      output.fetched = Tensor(output.tensor->info);
      output.fetched.Allocate();
    }
    context_->deviceFactory->Fetch(*output.tensor, output.fetched);
  }
  isFetching_ = true;
  return context_->deviceFactory->FinishRun();
}

const Tensor& Executor::Read(const Port& output) {
  if (output.tensor->GetDevice() != nullptr) return output.fetched;
  if (output.tensor->Room().empty()) return *output.tensor;
  return context_->held.emplace_back(KeptTensor::CopyOf(*output.tensor, *plan_.backend))->Get();
}

std::unique_ptr<KeptTensor> Executor::Take(const Port& output) const {
  return KeptTensor::Of(*output.tensor, *plan_.backend);
}

const Port* Executor::FindPastOf(const Port& output) const {
  const Tensor* past = output.tensor;
  for (const auto& [shorter, buffer] : context_->lengthened) {
    if (buffer == output.tensor->GetBuffer()) past = shorter;
  }
  for (const Port& input : plan_.inputs) {
    const bool isSame = input.tensor->GetBuffer() == past->GetBuffer() && input.tensor->info.shape == past->info.shape;
    if (isSame && input.storage->isElsewhere) return &input;
  }
  return nullptr;
}

void Executor::Finish(bool advancesState) {
  isStarted_ = false;
  context_->lengthened.clear();
  if (advancesState) state_.Advance();
  context_->held.clear();
}

void Executor::ResetState() {
  if (isAdvancing_) Fail(ErrorCode::InvalidState, "a model's state can't be reset from inside its own run");
  Finish(/*advancesState=*/false);
  state_.Reset();
}

}  // namespace weft
