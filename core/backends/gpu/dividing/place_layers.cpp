// A trip from the GPU to the host and back takes half a millisecond or more, in which the CPU does a lot. So a light
// layer whose inputs are on the host stays there, if the host needs its result or nothing on the GPU does.
#include <algorithm>

#include "backends/gpu/dividing/dividing.h"
#include "backends/gpu/operator.h"
#include "fusion/links.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft::gpu {
namespace {

/// About what the CPU goes through in the time of a trip.
constexpr double kMostLightElements = 1 << 20;

bool CanRun(Layer& layer, const Queue& queue) {
  const Operation operation(layer);
  if (!HasPlainTensors(operation)) return false;
  const Operator* kind = FindOperator(operation);
  if (kind == nullptr && !fusion::IsChainable(layer)) return false;
  // A Concat copies its inputs one at a time if need be.
  return layer.GetType() == LayerType::Concat || CountBindings(std::array{&layer}, queue) <= kMostBindings;
}

bool IsClaimed(Layer& layer, const Backends& backends) {
  const auto isFree = [&](const Layer& other) { return &other == &layer ? std::optional<size_t>(0) : std::nullopt; };
  return std::ranges::any_of(
      backends, [&](const auto& backend) { return !ImplementationOf(*backend).Claim(layer, isFree).empty(); });
}

bool IsLight(const Layer& layer) {
  if (DefinitionOf(layer.GetType()).countMultiplyAdds != nullptr) return false;
  double elements = GuessVolume(ShapeOf(&layer.GetOutputSlot()));
  for (const Producer source : SourcesOf(layer)) {
    if (source.slot != nullptr) elements = std::max(elements, GuessVolume(ShapeOf(source.slot)));
  }
  return elements <= kMostLightElements;
}

/// Where the readers of a layer's results are, seen through views.
struct Demand {
  bool isOnHost = false;
  bool isOnGpu = false;
};

void KeepLightLayersOnHost(const std::vector<Layer*>& layers, const LayerSet& shapeArithmetic, LayerSet& onGpu) {
  // Those that need a result of the GPU's heavy work, and those that come after a layer that it can't run.
  LayerSet deep;
  LayerSet afterHost;
  for (const Layer* layer : layers) {
    const bool isOnGpu = onGpu.contains(layer);
    if (!isOnGpu && !IsView(*layer)) {
      if (layer->GetType() == LayerType::If) deep.insert(layer);
      if (!IsRunByExecutor(*layer) && !shapeArithmetic.contains(layer)) afterHost.insert(layer);
      continue;
    }
    if (isOnGpu && !IsLight(*layer)) deep.insert(layer);
    for (const Producer source : SourcesOf(*layer)) {
      if (source.slot == nullptr) continue;
      if (deep.contains(&source.slot->GetLayer())) deep.insert(layer);
      if (afterHost.contains(&source.slot->GetLayer())) afterHost.insert(layer);
    }
  }

  std::unordered_map<const Layer*, Demand> demands;
  for (size_t index = layers.size(); index-- > 0;) {
    const Layer& layer = *layers[index];
    const Demand demand = demands[&layer];
    if (!deep.contains(&layer) && (demand.isOnHost || (afterHost.contains(&layer) && !demand.isOnGpu)))
      onGpu.erase(&layer);
    // Watching a tensor must not change where it is computed.
    if (layer.GetType() == LayerType::Debug) continue;
    for (size_t slot = 0; slot < layer.GetNumInputSlots(); ++slot) {
      if (layer.GetSource(slot) == nullptr) continue;
      Demand& source = demands[&layer.GetSource(slot)->GetLayer()];
      const bool isViewed = IsView(layer) && slot == 0;
      source.isOnHost |= isViewed ? demand.isOnHost : IsReadOnHost(layer.GetInputSlot(slot), onGpu);
      source.isOnGpu |= isViewed ? demand.isOnGpu : onGpu.contains(&layer) || layer.GetType() == LayerType::If;
    }
  }
}

}  // namespace

bool IsReadOnHost(const InputSlot& input, const LayerSet& onGpu) {
  const Layer& layer = input.GetLayer();
  const LayerType type = layer.GetType();
  if (SignatureOf(type).At(input.GetIndex()).field) return true;
  if (type == LayerType::If) return input.GetIndex() == 0;
  return type != LayerType::Output && type != LayerType::Shape && !IsView(layer) && !onGpu.contains(&layer);
}

LayerSet PlaceLayers(const Network& network, const Backends& preferred, bool hasHost, const Queue& queue) {
  const std::vector<Layer*> layers = network.GetLayers();
  const LayerSet shapeArithmetic = FindShapeArithmetic(network);
  LayerSet onGpu;
  for (Layer* layer : layers) {
    if (IsRunByExecutor(*layer) || shapeArithmetic.contains(layer)) continue;
    if (CanRun(*layer, queue) && !IsClaimed(*layer, preferred)) onGpu.insert(layer);
  }
  if (hasHost) KeepLightLayersOnHost(layers, shapeArithmetic, onGpu);
  return onGpu;
}

}  // namespace weft::gpu
