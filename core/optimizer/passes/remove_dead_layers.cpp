#include <ranges>

#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {

void RemoveDeadLayers(Network& network) {
  const std::vector<Layer*> layers = network.GetLayers();
  for (Layer* layer : std::views::reverse(layers)) {
    if (IsDead(*layer)) Detach(*layer);
  }
  network.RemoveLayers(IsDead);
}

}  // namespace weft
