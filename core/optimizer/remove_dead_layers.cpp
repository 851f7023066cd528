#include <ranges>
#include <unordered_set>

#include "optimizer/passes.h"

namespace weft {

void RemoveDeadLayers(Network& network) {
  const std::vector<Layer*> order = network.GetLayersInOrder();
  std::unordered_set<const Layer*> needed(order.size());
  for (const Layer* layer : std::views::reverse(order)) {
    if (layer->GetNumOutputSlots() == 0 || layer->GetType() == LayerType::Input) needed.insert(layer);
    if (!needed.contains(layer)) continue;
    for (size_t i = 0; i < layer->GetNumInputSlots(); ++i) {
      if (const OutputSlot* source = layer->GetSource(i)) needed.insert(&source->GetLayer());
    }
  }
  network.RemoveLayers([&](const Layer& layer) { return !needed.contains(&layer); });
}

}  // namespace weft
