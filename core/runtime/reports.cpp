#include "runtime/reports.h"

#include <algorithm>

namespace weft {
namespace {

LayerProfile RowOf(const Step& step) {
  const Layer& main = step.partition->GetMainLayer();
  return {.name = main.GetName(),
          .type = main.GetType(),
          .backend = step.partition->GetBackendId(),
          .fused = step.partition->GetFusedNames(),
          .startMs = step.startMs,
          .durationMs = step.workload->GetDeviceMs().value_or(step.durationMs),
          .multiplyAdds = step.multiplyAdds * step.timesRun,
          .bytes = step.bytes * step.timesRun,
          .layerGuid = main.GetGuid()};
}

}  // namespace

std::vector<LayerProfile> ProfileOf(const Executor& executor) {
  std::vector<LayerProfile> profile;
  for (const Step& step : executor.GetPlan().steps) {
    if (step.timedRun != executor.Context().timedRuns || step.LastLayer().GetType() == LayerType::Debug) continue;
    const size_t own = profile.size();
    profile.push_back(RowOf(step));
    for (const auto& subgraph : step.subgraphs) {
      for (LayerProfile& inner : ProfileOf(*subgraph)) {
        profile[own].durationMs = std::max(profile[own].durationMs - inner.durationMs, 0.0);
        profile.push_back(std::move(inner));
      }
    }
  }
  return profile;
}

MemoryUse MemoryUseOf(const Executor& executor) {
  using enum Storage::Kind;
  const Plan& plan = executor.GetPlan();
  MemoryUse use;
  for (const Stage& stage : plan.stages) use.workingBytes = std::max(use.workingBytes, stage.arenaBytes);
  for (const Stage& stage : plan.stages) {
    use.workingBytes += stage.carriedBytes + stage.cacheBytes;
    for (const auto& buffer : stage.deviceBuffers) use.workingBytes += buffer->Size();
  }
  for (const Storage& storage : plan.storage) {
    const bool isApart = storage.kind == Constant || storage.kind == Early || storage.kind == Late;
    if (!isApart || !storage.tensor.info.IsFixed()) continue;
    (storage.kind == Constant ? use.weightBytes : use.workingBytes) +=
        static_cast<int64_t>(storage.tensor.info.ByteCount());
  }
  for (const Step& step : plan.steps) {
    for (const auto& subgraph : step.subgraphs) {
      const MemoryUse inner = MemoryUseOf(*subgraph);
      use.weightBytes += inner.weightBytes;
      use.workingBytes += inner.workingBytes;
    }
  }
  return use;
}

}  // namespace weft
