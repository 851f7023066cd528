#include "backends/backend.h"

#include <algorithm>

namespace weft {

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

std::vector<std::string> OptimizedNetwork::Partition::GetFusedNames() const {
  std::vector<std::string> names;
  for (const Layer* layer : layers) {
    if (layer != layers.front()) names.push_back(layer->GetName());
    names.insert(names.end(), layer->absorbedNames.begin(), layer->absorbedNames.end());
  }
  // The several layers that a file's operator became all have its name.
  if (!layers.front()->GetName().empty()) std::erase(names, layers.front()->GetName());
  const auto isRepeat = [](const std::string& a, const std::string& b) { return a == b && !a.empty(); };
  names.erase(std::ranges::unique(names, isRepeat).begin(), names.end());
  return names;
}

}  // namespace weft
