// What gpu.wasm exports. web/src/engine/gpu.ts declares the other side.
#include "backends/gpu/gpu_backend.h"
#include "gpu/web_host.h"
#include "handles.h"
#include "side_module.h"

namespace weft::js {
namespace {

std::shared_ptr<const Backend>& BackendSlot() {
  static std::shared_ptr<const Backend> backend;
  return backend;
}

void Connect(uint32_t carrier) {
  BackendSlot() = CreateGpuBackend(std::make_shared<gpu::Queue>(CreateWebHost(carrier)));
}

void Load(ModelHandle* model) {
  DeviceSpec spec = TheRuntime().GetDeviceSpec();
  spec.backends.push_back(BackendSlot());
  UseNetwork(*model, LoadRecipe(*model->recipe, spec, /*consumes=*/true));
}

}  // namespace

WEFT_EXPORT(connect) void WeftGpuConnect(uint32_t carrier) { Guarded<Connect>::Call(carrier); }

WEFT_EXPORT(load) void WeftGpuLoad(ModelHandle* model) { Guarded<Load>::Call(model); }

}  // namespace weft::js
