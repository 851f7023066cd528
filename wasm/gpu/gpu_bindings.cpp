// What gpu.wasm exports. web/src/engine/gpu.ts declares the other side.
#include "backends/gpu/gpu_backend.h"
#include "gpu/gpu_pilot.h"
#include "gpu/web_host.h"
#include "side_module.h"

namespace weft::js {
namespace {

void Connect(uint32_t carrier) {
  const auto queue = std::make_shared<gpu::Queue>(CreateWebHost(carrier));
  TheConnection() = {queue, CreateGpuBackend(queue)};
  addPilot = [](ModelHandle& model) { GpuPilot::Of(model); };
}

bool LoadMore(ModelHandle* model) { return GpuPilot::Of(*model).LoadMore(); }

void StartChoosing(ModelHandle* model) { GpuPilot::Of(*model).StartChoosing(); }

Progress AdvanceTrial(ModelHandle* model) { return GpuPilot::Of(*model).AdvanceTrial(); }

KeptTensor* CopyInput(ModelHandle* model, size_t index, gpu::Id buffer, double bytes) {
  const std::string what = Text("the input '", model->executor->Inputs()[index].key, "'");
  return GpuPilot::Of(*model).CopyInput(index, {buffer, bytes, what}).release();
}

void CopyOutput(const ModelHandle* model, size_t index, gpu::Id buffer, double bytes) {
  const Port& output = model->executor->Outputs()[index];
  AppBuffer{buffer, bytes, Text("the output '", output.key, "'")}.Write(*output.tensor);
}

void CopyTensor(const KeptTensor* tensor, gpu::Id buffer, double bytes) {
  AppBuffer{buffer, bytes, "the handle"}.Write(tensor->Get());
}

HostCopy* StartRead(const KeptTensor* tensor) { return new HostCopy(tensor->Get()); }

const KeptTensor* AdvanceRead(HostCopy* read) { return read->Advance(); }

}  // namespace

Connection& TheConnection() {
  static Connection connection;
  return connection;
}

WEFT_EXPORT(connect) void WeftGpuConnect(uint32_t carrier) { Guarded<Connect>::Call(carrier); }

WEFT_EXPORT(loadMore) bool WeftGpuLoadMore(ModelHandle* model) { return Guarded<LoadMore>::Call(model); }

WEFT_EXPORT(startChoosing) void WeftGpuStartChoosing(ModelHandle* model) { Guarded<StartChoosing>::Call(model); }

WEFT_EXPORT(advanceTrial) Progress WeftGpuAdvanceTrial(ModelHandle* model) {
  return Guarded<AdvanceTrial>::Call(model);
}

WEFT_EXPORT(copyInput) KeptTensor* WeftGpuCopyInput(ModelHandle* model, size_t index, gpu::Id buffer, double bytes) {
  return Guarded<CopyInput>::Call(model, index, buffer, bytes);
}

WEFT_EXPORT(copyOutput) void WeftGpuCopyOutput(const ModelHandle* model, size_t index, gpu::Id buffer, double bytes) {
  Guarded<CopyOutput>::Call(model, index, buffer, bytes);
}

WEFT_EXPORT(copyTensor) void WeftGpuCopyTensor(const KeptTensor* tensor, gpu::Id buffer, double bytes) {
  Guarded<CopyTensor>::Call(tensor, buffer, bytes);
}

WEFT_EXPORT(startRead) HostCopy* WeftGpuStartRead(const KeptTensor* tensor) { return Guarded<StartRead>::Call(tensor); }

WEFT_EXPORT(advanceRead) const KeptTensor* WeftGpuAdvanceRead(HostCopy* read) {
  return Guarded<AdvanceRead>::Call(read);
}

WEFT_EXPORT(endRead) void WeftGpuEndRead(const HostCopy* read) { delete read; }

}  // namespace weft::js
