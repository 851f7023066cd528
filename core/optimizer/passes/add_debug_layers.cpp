#include <set>
#include <unordered_set>

#include "graph/inference.h"
#include "graph/operation.h"
#include "layers/control_flow.h"
#include "optimizer/passes.h"

namespace weft {
namespace {

bool DependsOnlyOn(const Layer& layer, const std::unordered_set<const Layer*>& constants) {
  return IsPure(layer) ? HasAllSourcesIn(layer, constants) : layer.GetType() == LayerType::Constant;
}

std::string TensorNameOf(const OutputSlot& slot) {
  if (!slot.name.empty()) return slot.name;
  return slot.GetIndex() == 0 ? slot.GetLayer().GetName() : Text(slot.GetLayer().GetName(), ":", slot.GetIndex());
}

void Watch(Network& network, bool watchesAll, const std::set<std::string>& wanted, std::set<std::string>& missing) {
  std::unordered_set<const Layer*> constants;
  for (const Layer* layer : network.GetLayersInOrder()) {
    if (DependsOnlyOn(*layer, constants)) constants.insert(layer);
    for (Subgraph* subgraph : SubgraphsOf(*layer)) {
      auto copy = std::make_shared<Network>((*subgraph)->Clone());
      Watch(*copy, watchesAll, wanted, missing);
      *subgraph = std::move(copy);
    }
    if (layer->isAuxiliary) continue;
    for (size_t i = 0; i < layer->GetNumOutputSlots(); ++i) {
      OutputSlot& slot = layer->GetOutputSlot(i);
      const std::string name = TensorNameOf(slot);
      const bool isNamed = wanted.contains(layer->GetName()) || wanted.contains(name);
      if (!isNamed && (!watchesAll || constants.contains(layer))) continue;
      missing.erase(layer->GetName());
      missing.erase(name);
      const DebugDescriptor debug{layer->GetGuid(), layer->GetName(), static_cast<int64_t>(i), name};
      network.AddLayer(debug, {slot}, Text("DebugLayerAfter", layer->GetName(), "_", i))->isAuxiliary = true;
    }
  }
}

}  // namespace

void AddDebugLayers(Network& network, const OptimizerOptions& options) {
  if (!options.debug && options.debugNames.empty()) return;
  const std::set<std::string> wanted(options.debugNames.begin(), options.debugNames.end());
  std::set<std::string> missing = wanted;
  Watch(network, options.debug, wanted, missing);
  if (!missing.empty()) {
    Fail(ErrorCode::InvalidArgument, "there is no layer or tensor to debug named '",
         Join({missing.begin(), missing.end()}, "', '"), "'");
  }
}

}  // namespace weft
