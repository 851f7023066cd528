// The partitions go in rounds. A round ends with the copies of all that it has made for the host, and what reads those
// starts the next.
#include <algorithm>
#include <map>
#include <unordered_map>

#include "backends/gpu/dividing/dividing.h"

namespace weft::gpu {

void ShareTrips(std::vector<OptimizedNetwork::Partition>& partitions, const Backend& gpu) {
  // Round r is the places 2r, for its work, and 2r + 1, for its copies. Round 0 is the inputs, whose copies seldom make
  // a trip.
  std::map<size_t, std::vector<OptimizedNetwork::Partition>> places;
  std::unordered_map<const Layer*, size_t> readyAt;
  size_t earliest = 2;
  for (OptimizedNetwork::Partition& partition : partitions) {
    const LayerType type = partition.layers.back()->GetType();
    const bool isCopy = type == LayerType::MemCopy && partition.backend.get() == &gpu;
    size_t place = type == LayerType::Input || isCopy ? 0 : earliest;
    for (const Layer* layer : partition.layers) {
      for (size_t slot = 0; slot < layer->GetNumInputSlots(); ++slot) {
        if (const OutputSlot* source = layer->GetSource(slot)) place = std::max(place, readyAt[&source->GetLayer()]);
      }
    }
    // Tensors are reported in order and as they are made, or the host would have to hold them all.
    if (type == LayerType::Debug) earliest = place;
    readyAt[partition.layers.back()] = isCopy ? place + 2 : place;
    places[isCopy ? place + 1 : place].push_back(std::move(partition));
  }
  partitions.clear();
  for (auto& [place, members] : places) {
    for (OptimizedNetwork::Partition& member : members) {
      if (place % 2 == 1) member.layers.front()->SetDescriptor(MemCopyDescriptor{.waits = &member == &members.back()});
      partitions.push_back(std::move(member));
    }
  }
}

}  // namespace weft::gpu
