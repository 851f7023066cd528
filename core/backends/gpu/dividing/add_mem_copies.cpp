#include "backends/gpu/dividing/dividing.h"
#include "optimizer/support/rewriting.h"

namespace weft::gpu {

std::vector<Layer*> AddMemCopies(Network& network, const LayerSet& onGpu) {
  std::vector<Layer*> copies;
  LayerSet mayBeOnGpu;
  for (const Layer* layer : network.GetLayers()) {
    // A run may be given state or a handle that lies there, and a branch may end there.
    const bool isEitherSide = layer->GetType() == LayerType::Input || layer->GetType() == LayerType::If;
    const bool isViewOfGpu = IsView(*layer) && mayBeOnGpu.contains(&layer->GetSource(0)->GetLayer());
    if (!onGpu.contains(layer) && !isEitherSide && !isViewOfGpu) continue;
    mayBeOnGpu.insert(layer);
    for (Value output : OutputsOf(*layer)) {
      std::vector<InputSlot*> readers = output->GetConnections();
      std::erase_if(readers, [&](const InputSlot* reader) { return !IsReadOnHost(*reader, onGpu); });
      if (readers.empty()) continue;
      Layer& copy = *copies.emplace_back(network.AddLayer(MemCopyDescriptor{}, {output}, layer->GetName()));
      copy.isAuxiliary = true;
      copy.GetOutputSlot().known.info = output->GetTensorInfo();
      for (InputSlot* reader : readers) Reconnect(*reader, &copy.GetOutputSlot());
    }
  }
  network.Sort();
  return copies;
}

}  // namespace weft::gpu
