#include "runtime/binder.h"

#include <algorithm>

#include "runtime/arena_planner.h"
#include "runtime/executor.h"

namespace weft {
namespace {

using enum Storage::Kind;

bool IsAnyAfter(const std::vector<Storage*>& list, Moment Storage::* event, Moment moment) {
  return std::ranges::any_of(list, [&](const Storage* storage) { return storage->*event > moment; });
}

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
  const LayerType type = step.FirstLayer().GetType();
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

void Binder::NoticeShape(Storage& storage) {
  if (storage.changedAt != 0 && storage.seen.info.shape == storage.tensor.info.shape) return;
  storage.changedAt = ++now_;
  storage.seen.info.shape = storage.tensor.info.shape;
}

void Binder::NoticePlace(Storage& storage) {
  const Tensor& tensor = storage.tensor;
  Tensor& seen = storage.seen;
  if (seen.Data() == tensor.Data() && seen.GetBuffer() == tensor.GetBuffer() && seen.Room() == tensor.Room()) return;
  storage.movedAt = ++now_;
  seen.PlaceLike(tensor);
}

void Binder::MakeReadable(Storage& storage) {
  if (!storage.allowsRoom && !storage.tensor.Room().empty())
    storage.tensor.PlaceLike(context_->held.emplace_back(KeptTensor::CopyOf(storage.tensor, *plan_->backend))->Get());
  NoticePlace(storage);
}

void Binder::SetInput(const Port& port, const Shape& shape, const Tensor* lent) {
  Storage& input = *port.storage;
  if (input.changedAt == 0 || input.seen.info.shape != shape) {
    TensorInfo given{.shape = shape, .type = port.info.type};
    if (!given.IsFixed() || !MayBeEqual(given, port.info))
      Fail(ErrorCode::InvalidInput, "the input '", port.key, "' must be ", port.info, ", but has the shape ", shape);
    CheckLimits(given);
    input.tensor.info = std::move(given);
    NoticeShape(input);
  }
  if (std::exchange(input.isElsewhere, lent != nullptr) != (lent != nullptr)) ++now_;
  if (lent == nullptr) return;
  input.tensor.PlaceLike(*lent);
  MakeReadable(input);
}

void Binder::UpdateKept() {
  ++now_;
  for (const Port& port : plan_->outputs) port.storage->isKept = false;
  for (const Port& port : plan_->outputs) port.storage->isKept |= port.isKept && port.storage->allowsRoom;
  for (const Step& step : plan_->steps) {
    if (step.FirstLayer().GetType() != LayerType::If) continue;
    for (const auto& branch : step.subgraphs) {
      for (const Port& result : branch->Outputs())
        branch->Keep(result, step.outputs[static_cast<size_t>(result.bindingId)]->isKept);
    }
  }
}

void Binder::Enter(Stage& stage) {
  for (Storage* late : stage.lateInputs) {
    NoticeShape(*late);
    MakeReadable(*late);
  }
  for (auto& [decider, seenBytes] : stage.deciders) {
    const std::span<const std::byte> bytes = decider->tensor.Bytes();
    if (std::ranges::equal(bytes, seenBytes)) continue;
    decider->changedAt = ++now_;
    seenBytes.assign(bytes.begin(), bytes.end());
  }
  // A cache's place lasts for one run only.
  if (stage.boundAt == now_ && stage.cacheBytes == 0) return;
  Bind(stage, std::span(plan_->steps).subspan(stage.firstStep, stage.endStep - stage.firstStep));
  for (const auto& [backend, factory] : context_->factories) factory->FinishBinding();
  stage.boundAt = now_;
}

void Binder::Unbind() {
  ++now_;
  arena_.reset();
  for (Stage& stage : plan_->stages) stage.carried.reset();
  for (Storage& storage : plan_->storage) storage.reservedBytes = 0;
  for (Step& step : plan_->steps) {
    step.inferredAt = 0;
    if (step.workload) step.workload->Unbind();
  }
}

void Binder::Infer(Step& step) {
  const LayerType type = step.FirstLayer().GetType();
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
          output->changedAt = ++now_;
        else if (output->kind != Late)
          NoticeShape(*output);
      }
    }
  }
  if (step.workload) {
    EstimateCharge(step);
    step.scratch->neededBytes = step.workload->Prepare();
  }
  step.inferredAt = now_;
  step.boundAt = 0;
}

int64_t Binder::Grow(const Step& step) {
  Storage& present = *step.outputs.front();
  const Operation& operation = step.operations.front();
  present.isElsewhere = present.isKept && OnlyAppends(operation, *step.cacheAxis);
  if (!present.isElsewhere) return 0;
  // An input that is not lent has no place yet.
  const Storage& input = *step.inputs.front();
  const Tensor* past = input.isElsewhere && KeptTensor::CanShare(input.tensor) ? &input.tensor : nullptr;
  auto kept = KeptTensor::Lengthen(past, present.tensor.info, *step.cacheAxis, *plan_->backend);
  present.tensor.PlaceLike(context_->held.emplace_back(std::move(kept))->Get());
  if (past != nullptr) context_->lengthened.emplace_back(past, present.tensor.GetBuffer());
  return std::max<int64_t>(present.tensor.GetBuffer()->Size(), 1);
}

void Binder::Reserve(std::shared_ptr<Buffer>& buffer, int64_t bytes) {
  if (buffer && buffer->Size() >= bytes) return;
  ++now_;
  buffer.reset();
  buffer = ImplementationOf(*plan_->backend).Allocate(bytes);
}

void Binder::Bind(Stage& stage, std::span<Step> steps) {
  bool allFit = stage.carried != nullptr;
  stage.cacheBytes = 0;
  for (Step& step : steps) {
    if (step.inferredAt == 0 || IsAnyAfter(step.inputs, &Storage::changedAt, step.inferredAt)) Infer(step);
    if (step.cacheAxis) stage.cacheBytes += Grow(step);
    for (Storage* output : step.outputs) {
      if (!output->IsPlanned()) continue;
      if (output->changedAt > stage.boundAt || output->isElsewhere != (output->neededBytes == 0))
        output->neededBytes = output->isElsewhere ? 0 : static_cast<int64_t>(output->tensor.info.ByteCount());
      allFit = allFit && FitsItsPlace(*output);
    }
    allFit = allFit && (!step.workload || FitsItsPlace(*step.scratch));
  }
  if (!allFit) PlanPlaces(stage, steps);
  Reserve(arena_, stage.arenaBytes);
  Reserve(stage.carried, stage.carriedBytes);

  for (Step& step : steps) {
    for (Storage* output : step.outputs) {
      if (output->kind == View) {
        output->tensor.PlaceLike(output->owner->tensor);
      } else if (!output->IsPlanned()) {
        continue;
      } else if (!output->isElsewhere) {
        output->tensor.Place(output->kind == Carried ? *stage.carried : *arena_, output->offset);
      }
      NoticePlace(*output);
    }
    if (!step.workload) continue;
    step.scratch->tensor.Place(*arena_, step.scratch->offset);
    NoticePlace(*step.scratch);
    if (step.boundAt != 0 && step.scratch->movedAt <= step.boundAt &&
        !IsAnyAfter(step.inputs, &Storage::movedAt, step.boundAt) &&
        !IsAnyAfter(step.outputs, &Storage::movedAt, step.boundAt)) {
      continue;
    }
    step.workload->Bind(step.scratch->tensor);
    step.boundAt = now_;
  }
}

}  // namespace weft
