#include <algorithm>
#include <unordered_map>

#include "backends/reference/reference_backend.h"
#include "graph/inference.h"
#include "optimizer/passes.h"

namespace weft {
namespace {

using Partition = OptimizedNetwork::Partition;

Partition FindPartition(Layer& layer, const Backends& backends,
                        const Backend::Implementation::FreePosition& positionOf) {
  if (IsRunByExecutor(layer)) return {.layers = {&layer}, .backend = backends.front()};
  for (const auto& backend : backends) {
    std::vector<Layer*> layers = ImplementationOf(*backend).Claim(layer, positionOf);
    if (!layers.empty()) return {.layers = std::move(layers), .backend = backend};
  }
  return {};
}

}  // namespace

std::unordered_set<const Layer*> FindShapeArithmetic(const Network& network) {
  std::unordered_set<const Layer*> found;
  for (const Layer* layer : network.GetLayers()) {
    bool hasEarlyInputs = IsPure(*layer);
    for (size_t i = 0; i < layer->GetNumInputSlots(); ++i) {
      const OutputSlot* source = layer->GetSource(i);
      if (source == nullptr || source->GetLayer().GetType() == LayerType::Constant) continue;
      hasEarlyInputs = hasEarlyInputs && found.contains(&source->GetLayer());
    }
    if (hasEarlyInputs || layer->GetType() == LayerType::Shape) found.insert(layer);
  }
  return found;
}

std::vector<Partition> AssignBackends(const Network& network, const Backends& backends,
                                      std::vector<Partition> settled) {
  const std::vector<Layer*> layers = network.GetLayers();
  const std::unordered_set<const Layer*> shapeArithmetic = FindShapeArithmetic(network);
  std::unordered_map<const Layer*, size_t> freePositions(layers.size());
  for (size_t i = 0; i < layers.size(); ++i) freePositions[layers[i]] = i;
  const auto positionOf = [&](const Layer& layer) -> std::optional<size_t> {
    const auto entry = freePositions.find(&layer);
    return entry != freePositions.end() ? std::optional(entry->second) : std::nullopt;
  };

  // A partition runs where its last layer stood, by when all its inputs are ready.
  std::vector<Partition> partitions(layers.size());
  const auto place = [&](Partition& partition) {
    const size_t position = freePositions.at(partition.layers.back());
    for (const Layer* member : partition.layers) freePositions.erase(member);
    partitions[position] = std::move(partition);
  };
  for (Partition& partition : settled) place(partition);
  std::vector<std::string> refused;
  for (Layer* layer : layers) {
    if (!freePositions.contains(layer)) continue;
    Partition partition = shapeArithmetic.contains(layer)
                              ? Partition{.layers = {layer}, .backend = ReferenceBackend(), .runsAtBinding = true}
                              : FindPartition(*layer, backends, positionOf);
    if (partition.layers.empty()) {
      refused.push_back(Describe(*layer));
    } else {
      place(partition);
    }
  }
  if (!refused.empty()) {
    Fail(ErrorCode::Unsupported, "none of the backends ", Join(DeviceSpec{backends}.GetSupportedBackends()),
         " supports ", Join(refused));
  }
  std::erase_if(partitions, [](const Partition& partition) { return partition.layers.empty(); });
  // Inputs are all filled before a run starts.
  std::ranges::stable_partition(
      partitions, [](const Partition& partition) { return partition.layers.front()->GetType() == LayerType::Input; });
  return partitions;
}

}  // namespace weft
