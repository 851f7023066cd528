#include "gpu/gpu_pilot.h"

#include <emscripten/emscripten.h>

namespace weft::js {

GpuPilot& GpuPilot::Of(ModelHandle& model) {
  if (!model.pilot) model.pilot = std::make_unique<GpuPilot>(model);
  return static_cast<GpuPilot&>(*model.pilot);
}

bool GpuPilot::LoadMore() {
  if (!model_->loading) {
    gpu_ = TheConnection();
    model_->loading = StartLoading(*model_, &gpu_);
  }
  try {
    return ContinueLoading();
  } catch (const std::exception&) {
    if (!CanFallBack()) throw;
  }
  FallBack();
  return true;
}

bool GpuPilot::ContinueLoading() {
  // One that throws can't go on.
  std::unique_ptr<Loading> loading = std::move(model_->loading);
  if (!loading) loading = StartLoading(*model_, nullptr);
  const std::optional<NetworkId> network = loading->Step();
  if (!network) {
    model_->loading = std::move(loading);
    return true;
  }
  SwitchNetwork(*model_, *network);
  Settle(*model_, /*isOnGpu=*/whyLeaving_.empty(), whyLeaving_);
  whyLeaving_.clear();
  return false;
}

Progress GpuPilot::AdvanceTrial() {
  if (!trial_) return Progress::Done;
  const Progress progress = trial_->Advance();
  // Moving to the GPU has to wait until a run starts, since one may be under way.
  if (trial_->GetVerdict() && !trial_->GetVerdict()->isForGpu) EndTrial();
  return progress;
}

void GpuPilot::EndTrial() {
  const std::unique_ptr<Trial> trial = std::move(trial_);
  const Trial::Verdict& verdict = *trial->GetVerdict();
  if (verdict.isForGpu) {
    SwitchNetwork(*model_, trial->TakeNetwork());
    gpu_ = trial->GetConnection();
  }
  Settle(*model_, verdict.isForGpu, verdict.reason);
}

std::unique_ptr<KeptTensor> GpuPilot::CopyInput(size_t index, const AppBuffer& buffer) {
  const PortRecord& record = model_->records[index];
  const TensorInfo info{
      .shape = Shape(record.shape.begin(), record.shape.begin() + static_cast<ptrdiff_t>(record.rank)),
      .type = model_->executor->Inputs()[index].info.type};
  inputs_.resize(model_->feeds.size());
  return buffer.Read(info, inputs_[index].spare);
}

void GpuPilot::Start() {
  if (trial_ && trial_->GetVerdict()) EndTrial();
  inputs_.resize(model_->feeds.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    inputs_[i].hostCopy.reset();
    if (model_->records[i].use == PortRecord::Use::Elements) PlaceElements(i);
  }
  hasRun_ = true;
  isGathering_ = true;
  gatheringStartMs_ = 0;
  reports_.clear();
}

void GpuPilot::PlaceElements(size_t index) {
  Input& input = inputs_[index];
  const Shape& shape = model_->feeds[index].shape;
  if (input.buffer && input.elements.info.shape == shape) return;
  Tensor elements({.shape = shape, .type = model_->executor->Inputs()[index].info.type});
  const auto bytes = static_cast<int64_t>(elements.info.ByteCount());
  if (!input.buffer || input.buffer->Size() < bytes || input.buffer->Size() / 4 > bytes) {
    input.buffer.reset();
    input.buffer = AllocateHostBuffer(bytes);
  }
  elements.Place(*input.buffer, 0);
  input.elements = elements;
}

Progress GpuPilot::Advance(int64_t& budget) {
  if (!hasRun_) return model_->executor->Advance(budget);
  if (trial_ && trial_->IsTiming()) {
    if (const Progress progress = AdvanceTrial(); progress != Progress::Done) return progress;
  }
  if (!whyLeaving_.empty() && ContinueLoading()) return Progress::Paused;
  try {
    return Run(budget);
  } catch (const std::exception&) {
    if (!CanFallBack()) throw;
  }
  isGathering_ = true;
  for (auto& [tensor, counts] : reports_) counts.second = counts.first;
  FallBack();
  return Progress::Paused;
}

Progress GpuPilot::Run(int64_t& budget) {
  if (isGathering_ && Gather() != Progress::Done) return Progress::Waiting;
  const double startMs = trial_ ? emscripten_get_now() : 0;
  const Progress progress = model_->executor->Advance(budget);
  if (trial_) busyMs_ += emscripten_get_now() - startMs;
  if (progress != Progress::Done) return progress;

  for (size_t i = 0; i < feeds_.size(); ++i) {
    // The GPU's trial reads a handle where it lies, and not the CPU's copy.
    if (std::exchange(inputs_[i].hostCopy, nullptr)) feeds_[i].tensor = model_->feeds[i].tensor;
  }
  if (trial_ && !model_->watcher && !model_->executor->Context().isProfiling) trial_->Offer(feeds_, busyMs_);
  return progress;
}

Progress GpuPilot::Gather() {
  CheckState();
  if (trial_ && gatheringStartMs_ == 0) gatheringStartMs_ = emscripten_get_now();
  feeds_ = model_->feeds;
  bool isWaiting = false;
  for (size_t i = 0; i < feeds_.size(); ++i) {
    const Tensor*& tensor = feeds_[i].tensor;
    Input& input = inputs_[i];
    if (tensor == nullptr && !feeds_[i].isMissing) tensor = &input.elements;
    if (tensor == nullptr || tensor->GetDevice() == nullptr || tensor->GetDevice() == gpu_.queue.get()) continue;
    if (const std::string failure = QueueOf(*tensor).GetHost().GetFailure(); !failure.empty()) {
      Fail(ErrorCode::GpuFailed, "the input '", model_->executor->Inputs()[i].key,
           "' was lost with the GPU: ", failure);
    }
    if (!input.hostCopy) input.hostCopy = std::make_unique<HostCopy>(*tensor);
    const KeptTensor* copy = input.hostCopy->Advance();
    isWaiting |= copy == nullptr;
    if (copy != nullptr) tensor = &copy->Get();
  }
  if (isWaiting) return Progress::Waiting;

  if (trial_) busyMs_ = emscripten_get_now() - gatheringStartMs_;
  DebugCallback& callback = model_->executor->Context().debugCallback;
  if (callback && gpu_.queue) callback = [this](const DebugEvent& event) { Report(event); };
  // Neither side's time should include binding.
  StartExecutor(*model_, feeds_, /*bindsLater=*/!trial_ || !trial_->IsWarm());
  isGathering_ = false;
  return Progress::Done;
}

/// State that lies on the GPU can be in a model on the CPU only because that GPU has failed.
void GpuPilot::CheckState() const {
  const Executor& executor = *model_->executor;
  for (const State::Link& link : executor.GetState().Links()) {
    const Feed& feed = model_->feeds[static_cast<size_t>(link.input - executor.Inputs().data())];
    if (gpu_.queue || !feed.isMissing || !link.value || link.value->Get().GetDevice() == nullptr) continue;
    Fail(ErrorCode::GpuFailed, "the state '", link.input->key,
         "' was lost with the GPU, so call resetState or give it: ", QueueOf(link.value->Get()).GetHost().GetFailure());
  }
}

void GpuPilot::Report(const DebugEvent& event) {
  auto& [reported, toLeaveOut] = reports_[{event.layerGuid, event.slotIndex}];
  if (toLeaveOut > 0) {
    --toLeaveOut;
    return;
  }
  ++reported;
  // A copy, since the callback may register another.
  const DebugCallback callback = model_->watcher ? model_->watcher : model_->callback;
  if (callback) callback(event);
}

bool GpuPilot::CanFallBack() const {
  return gpu_.queue && gpu_.HasFailed() && model_->recipe && AllowsCpu(*model_->recipe);
}

void GpuPilot::FallBack() {
  whyLeaving_ = Text("the GPU failed: ", std::exchange(gpu_, {}).queue->GetHost().GetFailure());
  model_->loading = StartLoading(*model_, nullptr);
}

}  // namespace weft::js
