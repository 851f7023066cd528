// The calls of a run. They are plain exports, since an Embind call costs more than a small network does.
#include <emscripten/emscripten.h>

#include <algorithm>

#include "base/shape.h"
#include "binding.h"
#include "handles.h"
#include "values.h"

namespace weft::js {
namespace {

using Use = PortRecord::Use;

void RecordElements(const Tensor& tensor, PortRecord& record) {
  record.elementCount = static_cast<size_t>(Volume(tensor.info.shape));
  record.address = record.elementCount > 0 ? AddressOf(tensor.Data()) : 0;
}

void StartRun(ModelHandle* model) {
  const PortRecord* record = model->records.data();
  for (Feed& feed : model->feeds) {
    feed.isMissing = record->use == Use::State;
    feed.tensor = record->use == Use::Handle ? &At<KeptTensor>(record->address).Get() : nullptr;
    feed.shape.assign(record->shape.begin(), record->shape.begin() + static_cast<ptrdiff_t>(record->rank));
    if (feed.tensor != nullptr && feed.tensor->GetDevice() != nullptr) addPilot(*model);
    ++record;
  }
  if (model->pilot) {
    model->pilot->Start();
  } else {
    StartExecutor(*model, model->feeds);
  }
  for (size_t i = 0; i < model->feeds.size(); ++i) {
    if (model->records[i].use != Use::Elements) continue;
    RecordElements(model->pilot ? model->pilot->GetInput(i) : *model->executor->Inputs()[i].tensor, model->records[i]);
  }
}

Progress AdvanceRun(ModelHandle* model, int32_t work) {
  int64_t budget = work > 0 ? work : Executor::kUnlimited;
  const Progress progress = model->pilot ? model->pilot->Advance(budget) : model->executor->Advance(budget);
  if (progress != Progress::Done) return progress;
  Executor& executor = *model->executor;
  PortRecord* record = model->records.data() + model->feeds.size();
  for (const Port& output : executor.Outputs()) {
    if (record->use == Use::Elements) RecordElements(executor.Read(output), *record);
    if (record->use == Use::Handle) {
      const Port* past = executor.FindPastOf(output);
      record->address = past != nullptr ? static_cast<uint32_t>(past - executor.Inputs().data()) + 1 : 0;
    }
    record->rank = output.tensor->info.shape.size();
    std::ranges::copy(output.tensor->info.shape, record->shape.begin());
    ++record;
  }
  return Progress::Done;
}

KeptTensor* TakeOutput(ModelHandle* model, size_t index) {
  return model->executor->Take(model->executor->Outputs()[index]).release();
}

void FinishRun(ModelHandle* model, bool advancesState) { model->executor->Finish(advancesState); }

void ResetState(Address handle) { At<ModelHandle>(handle).executor->ResetState(); }

/// Undefined if it lies on the GPU.
val ReadTensor(Address handle) {
  const Tensor& tensor = At<KeptTensor>(handle).Get();
  if (tensor.GetDevice() != nullptr) return val::undefined();
  if (tensor.Room().empty()) return FromTensor(tensor);
  Tensor dense(tensor.info);
  dense.Allocate();
  Move{tensor.info.shape, Whole(tensor), Whole(dense)}.Execute();
  return FromTensor(dense);
}

}  // namespace

void (*addPilot)(ModelHandle&) = nullptr;  // NOLINT(*-avoid-non-const-global-variables)

void StartExecutor(const ModelHandle& model, std::span<Feed> feeds, bool bindsLater) {
  Executor& executor = *model.executor;
  const PortRecord* record = model.records.data() + feeds.size();
  for (const Port& output : executor.Outputs()) {
    executor.Keep(output, record->use != Use::Elements);
    executor.WillRead(output, record++->use == Use::Elements);
  }
  executor.Start(feeds, bindsLater);
}

extern "C" {

/// Takes the inputs' shapes and handles from their records, and leaves there the addresses of those to fill.
EMSCRIPTEN_KEEPALIVE void WeftStartRun(ModelHandle* model) { Guarded<StartRun>::Call(model); }

/// Does about this many multiply-adds, or all if it is 0. At the end it fills the outputs' records.
EMSCRIPTEN_KEEPALIVE Progress WeftAdvanceRun(ModelHandle* model, int32_t work) {
  return Guarded<AdvanceRun>::Call(model, work);
}

EMSCRIPTEN_KEEPALIVE KeptTensor* WeftTakeOutput(ModelHandle* model, size_t index) {
  return Guarded<TakeOutput>::Call(model, index);
}

EMSCRIPTEN_KEEPALIVE void WeftFreeTensor(const KeptTensor* tensor) { delete tensor; }

EMSCRIPTEN_KEEPALIVE void WeftFinishRun(ModelHandle* model, bool advancesState) {
  Guarded<FinishRun>::Call(model, advancesState);
}
}

EMSCRIPTEN_BINDINGS(run) {
  Export<ResetState>("resetState");
  Export<ReadTensor>("readTensor");
}

}  // namespace weft::js
