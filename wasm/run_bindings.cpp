// The two calls of a run. They are plain exports, since an Embind call costs more than a small network does.
#include <emscripten/emscripten.h>

#include <algorithm>

#include "binding.h"
#include "handles.h"

namespace weft::js {
namespace {

void Record(const std::vector<Executor::Port>& ports, PortRecord* record) {
  for (const Executor::Port& port : ports) {
    const TensorInfo& info = port.tensor->info;
    record->elementCount = info.ElementCount();
    record->address = record->elementCount > 0 ? AddressOf(port.tensor->Data()) : 0;
    record->rank = info.shape.size();
    std::ranges::copy(info.shape, record->shape.begin());
    ++record;
  }
}

void StartRun(ModelHandle* model) {
  for (size_t i = 0; i < model->inputShapes.size(); ++i) {
    const PortRecord& record = model->records[i];
    model->inputShapes[i].assign(record.shape.begin(), record.shape.begin() + static_cast<ptrdiff_t>(record.rank));
  }
  model->executor->Start(model->inputShapes);
  Record(model->executor->Inputs(), model->records.data());
}

bool AdvanceRun(ModelHandle* model, int32_t work) {
  int64_t budget = work > 0 ? work : Executor::kUnlimited;
  if (!model->executor->Advance(budget)) return false;
  Record(model->executor->Outputs(), model->records.data() + model->inputShapes.size());
  return true;
}

}  // namespace

extern "C" {

/// Takes the inputs' shapes from their records, and leaves their addresses there.
EMSCRIPTEN_KEEPALIVE void WeftStartRun(ModelHandle* model) { Guarded<StartRun>::Call(model); }

/// Does about this many multiply-adds, or all if it is 0. At the end it fills the outputs' records and returns true.
EMSCRIPTEN_KEEPALIVE bool WeftAdvanceRun(ModelHandle* model, int32_t work) {
  return Guarded<AdvanceRun>::Call(model, work);
}
}

}  // namespace weft::js
