#include "backends/backend.h"

namespace weft {

bool DependsOnHost(const BackendId& id) { return id == "CpuAcc" || id == "GpuAcc"; }

bool IsRunByExecutor(const Layer& layer) {
  const LayerDefinition& definition = DefinitionOf(layer.GetType());
  return definition.compute == nullptr && definition.listMoves == nullptr;
}

std::vector<BackendId> DeviceSpec::GetSupportedBackends() const {
  std::vector<BackendId> ids;
  for (const auto& backend : backends) ids.push_back(backend->GetId());
  return ids;
}

BackendId OptimizedNetwork::Partition::GetBackendId() const { return backend->GetId(); }

}  // namespace weft
