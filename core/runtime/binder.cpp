#include "runtime/binder.h"

#include <algorithm>

#include "runtime/arena_planner.h"
#include "runtime/executor.h"

namespace weft {
namespace {

using enum Storage::Kind;

void InferOperations(Step& step) {
  const bool isEarly = step.partition->runsAtBinding;
  step.multiplyAdds = 0;
  for (Operation& operation : step.operations) {
    try {
      operation.Infer();
      if (isEarly) operation.Evaluate();
      CheckOutputs(operation, /*areFinal=*/!operation.Definition().allocatesOutputs || isEarly);
      if (const auto count = operation.Definition().countMultiplyAdds) step.multiplyAdds += count(operation);
    } catch (const Error& error) {
      BlameInputs(*operation.layer, error);
    }
  }
}

void EstimateCharge(Step& step) {
  // A step is charged even if it is tiny, so that an endless loop of them still pauses.
  constexpr int64_t kLeastCharge = 1000;
  // The application's code may take any time, so the host should look at the clock after it.
  constexpr int64_t kCallbackCharge = 1 << 24;
  const LayerType type = step.LastLayer().GetType();
  step.charge = type == LayerType::Custom || type == LayerType::Debug ? kCallbackCharge : kLeastCharge;
  if (!step.subgraphs.empty()) return;
  step.bytes = 0;
  for (const auto* side : {&step.inputs, &step.outputs}) {
    for (const Storage* storage : *side) {
      if (storage->tensor.info.IsFixed()) step.bytes += static_cast<int64_t>(storage->tensor.info.ByteCount());
    }
  }
  step.charge += step.multiplyAdds + step.bytes;
}

/// Whether it leaves all of the cache as it is.
bool OnlyAppends(const Operation& operation, size_t axis) {
  const auto* update = operation.descriptor.If<UpdateCacheDescriptor>();
  const auto isPastEnd = [&](int64_t start) { return start >= operation.InputShape()[axis]; };
  return update == nullptr || std::ranges::all_of(update->starts, isPastEnd);
}

}  // namespace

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

void Binder::MarkReaders(const Storage& storage, Need need) {
  for (const size_t reader : storage.readers) Mark(reader, need);
}

void Binder::NoticeShape(Storage& storage) {
  if (storage.seenShape == storage.tensor.info.shape) return;
  MarkReaders(storage, Need::Inferring);
  storage.seenShape = storage.tensor.info.shape;
}

bool Binder::NoticePlace(Storage& storage) {
  const Tensor& tensor = storage.tensor;
  const Buffer* onDevice = tensor.GetDevice() != nullptr ? tensor.GetBuffer() : nullptr;
  if (storage.seenData == tensor.Data() && storage.seenBuffer.lock().get() == onDevice &&
      storage.seenRoom == tensor.Room())
    return false;
  MarkReaders(storage, Need::Binding);
  storage.seenRoom = tensor.Room();
  storage.seenData = tensor.Data();
  storage.seenBuffer = onDevice != nullptr ? onDevice->weak_from_this() : std::weak_ptr<const Buffer>();
  return true;
}

void Binder::MakeReadable(Storage& storage) {
  if (!storage.allowsRoom && !storage.tensor.Room().empty())
    storage.tensor.PlaceLike(context_->held.emplace_back(KeptTensor::CopyOf(storage.tensor, *plan_->backend))->Get());
  NoticePlace(storage);
}

void Binder::SetInput(const Port& port, const Shape& shape, const Tensor* lent) {
  Storage& input = *port.storage;
  if (input.seenShape != shape || (!shape.empty() && shape[0] == kOpen)) {
    TensorInfo given{.shape = shape, .type = port.info.type};
    if (!given.IsFixed() || !MayBeEqual(given, port.info))
      Fail(ErrorCode::InvalidInput, "the input '", port.key, "' must be ", port.info, ", but has the shape ", shape);
    CheckLimits(given);
    input.tensor.info = std::move(given);
    Mark(input.firstStep, Need::Binding);
    NoticeShape(input);
  }
  if (lent != nullptr && lent->GetDevice() != nullptr && context_->deviceFactory == nullptr)
    Fail(ErrorCode::InvalidInput, "the input '", port.key, "' lies on the GPU, which this model doesn't use");
  if (std::exchange(input.isElsewhere, lent != nullptr) != (lent != nullptr)) Mark(input.firstStep, Need::Binding);
  if (lent == nullptr) return;
  input.tensor.PlaceLike(*lent);
  MakeReadable(input);
}

void Binder::UpdateKept() {
  for (const Port& port : plan_->outputs) port.storage->isKept = false;
  for (const Port& port : plan_->outputs) port.storage->isKept |= port.isKept && port.storage->allowsRoom;
  for (const Step& step : plan_->steps) {
    if (step.cacheAxis) Mark(step.outputs.front()->firstStep, Need::Binding);
    if (step.LastLayer().GetType() != LayerType::If) continue;
    for (const auto& branch : step.subgraphs) {
      for (const Port& result : branch->Outputs())
        branch->Keep(result, step.outputs[static_cast<size_t>(result.bindingId)]->isKept);
    }
  }
}

void Binder::Enter(Stage& stage) {
  unbound_ = nullptr;
  for (Storage* late : stage.lateInputs) {
    NoticeShape(*late);
    MakeReadable(*late);
  }
  for (auto& [decider, step, seenBytes] : stage.deciders) {
    const std::span<const std::byte> bytes = decider->Bytes();
    if (std::ranges::equal(bytes, seenBytes)) continue;
    Mark(step, Need::Inferring);
    seenBytes.assign(bytes.begin(), bytes.end());
  }
  const size_t count = stage.endStep - stage.firstStep;
  const auto isMarked = [](Need need) { return need != Need::Nothing; };
  const bool isMarkedAnywhere = std::ranges::any_of(std::span(needs_).subspan(stage.firstStep, count), isMarked);
  if (!isMarkedAnywhere && arena_ && stage.arenaCount == arenaCount_) return;

  const bool allFit = Measure(stage) && stage.carried;
  if (!allFit) PlanPlaces(stage, std::span(plan_->steps).subspan(stage.firstStep, count));
  if (Reserve(arena_, stage.arenaBytes)) ++arenaCount_;
  Reserve(stage.carried, stage.carriedBytes);
  const bool mayAllMove = std::exchange(stage.arenaCount, arenaCount_) != arenaCount_ || !allFit;
  for (size_t index = stage.firstStep; index < stage.endStep; ++index) {
    if ((mayAllMove || isMarked(needs_[index])) && Place(plan_->steps[index], stage)) Mark(index, Need::Binding);
  }
  unbound_ = &stage;
  nextUnbound_ = stage.firstStep;
}

// A run that is dropped meanwhile leaves the rest marked, for the next one to bind.
bool Binder::BindWorkloads(int64_t& budget) {
  // Generating a kernel takes as long as millions of multiply-adds, but few steps need a new one.
  constexpr int64_t kCharge = 1 << 19;
  if (unbound_ == nullptr) return true;
  for (size_t& index = nextUnbound_; index < unbound_->endStep; ++index) {
    if (needs_[index] == Need::Nothing) continue;
    if (budget <= 0) return false;
    Step& step = plan_->steps[index];
    if (step.workload) {
      step.workload->Bind(step.scratch->tensor);
      budget -= kCharge;
    }
    // A cache's place lasts for one run only.
    needs_[index] = step.cacheAxis && step.outputs.front()->isElsewhere ? Need::Binding : Need::Nothing;
  }
  for (const auto& [backend, factory] : context_->factories) factory->FinishBinding();
  unbound_ = nullptr;
  return true;
}

void Binder::Unbind() {
  arena_.reset();
  std::ranges::fill(needs_, Need::Inferring);
  for (Stage& stage : plan_->stages) {
    stage.carried.reset();
    stage.deviceBuffers.clear();
  }
  for (Storage& storage : plan_->storage) storage.reservedBytes = 0;
  for (const Step& step : plan_->steps) {
    if (step.workload) step.workload->Unbind();
  }
}

bool Binder::Measure(Stage& stage) {
  bool allFit = true;
  stage.cacheBytes = 0;
  for (size_t index = stage.firstStep; index < stage.endStep; ++index) {
    if (needs_[index] == Need::Nothing) continue;
    Step& step = plan_->steps[index];
    if (needs_[index] == Need::Inferring) Infer(step);
    if (step.cacheAxis) stage.cacheBytes += Grow(step);
    for (Storage* output : step.outputs) {
      if (!output->IsPlanned()) continue;
      output->neededBytes = output->isElsewhere ? 0 : static_cast<int64_t>(output->tensor.info.ByteCount());
      allFit = allFit && FitsItsPlace(*output);
    }
    allFit = allFit && (!step.workload || FitsItsPlace(*step.scratch));
  }
  return allFit;
}

void Binder::Infer(Step& step) {
  const LayerType type = step.LastLayer().GetType();
  // Control flow learns its shapes by running.
  if (type != LayerType::Input && type != LayerType::Constant && step.subgraphs.empty()) {
    // Most arithmetic on shapes gives what it gave before, such as the batch size, and then its readers are left alone.
    const bool mayRepeat = step.partition->runsAtBinding && step.outputs.size() == 1;
    Tensor before = mayRepeat ? std::move(step.outputs[0]->tensor) : Tensor();
    if (mayRepeat) step.outputs[0]->tensor = {};
    InferOperations(step);
    if (mayRepeat && before.HasMemory() && before == step.outputs[0]->tensor) {
      step.outputs[0]->tensor = std::move(before);
    } else {
      for (Storage* output : step.outputs) {
        if (output->owner->kind == Early)
          MarkReaders(*output, Need::Inferring);
        else if (output->kind != Late)
          NoticeShape(*output);
      }
    }
  }
  if (step.workload) {
    EstimateCharge(step);
    step.scratch->neededBytes = step.workload->Prepare();
  }
}

int64_t Binder::Grow(const Step& step) {
  Storage& present = *step.outputs.front();
  present.isElsewhere = present.isKept && OnlyAppends(step.operations.back(), *step.cacheAxis);
  if (!present.isElsewhere) return 0;
  // An input that is not lent has no place yet.
  const Storage& input = *step.past;
  const Tensor* past = input.isElsewhere && KeptTensor::CanShare(input.tensor) ? &input.tensor : nullptr;
  auto kept = KeptTensor::Lengthen(past, present.tensor.info, *step.cacheAxis, *plan_->backend, present.device);
  present.tensor.PlaceLike(context_->held.emplace_back(std::move(kept))->Get());
  if (past != nullptr) context_->lengthened.emplace_back(past, present.tensor.GetBuffer());
  return present.tensor.GetBuffer()->Size();
}

bool Binder::Place(Step& step, const Stage& stage) {
  bool hasMoved = false;
  for (Storage* output : step.outputs) {
    if (output->kind == View) {
      output->tensor.PlaceLike(output->owner->tensor);
    } else if (!output->IsPlanned()) {
      continue;
    } else if (!output->isElsewhere && output->device != nullptr) {
      output->tensor.Place(*stage.deviceBuffers[static_cast<size_t>(output->offset)], 0);
    } else if (!output->isElsewhere) {
      output->tensor.Place(output->kind == Carried ? *stage.carried : *arena_, output->offset);
    }
    hasMoved = NoticePlace(*output) || hasMoved;
  }
  if (!step.workload) return hasMoved;
  step.scratch->tensor.Place(*arena_, step.scratch->offset);
  return NoticePlace(*step.scratch) || hasMoved;
}

bool Binder::Reserve(std::shared_ptr<Buffer>& buffer, int64_t bytes) {
  if (buffer && buffer->Size() >= bytes) return false;
  buffer.reset();
  buffer = ImplementationOf(*plan_->backend).Allocate(bytes);
  return true;
}

}  // namespace weft
