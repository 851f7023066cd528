#include "graph/equality.h"

#include <unordered_map>

namespace weft {

bool AreEqual(const Network& a, const Network& b) {
  const std::vector<Layer*> layers = a.GetLayers();
  const std::vector<Layer*> others = b.GetLayers();
  if (layers.size() != others.size()) return false;
  std::unordered_map<const Layer*, const Layer*> counterparts;
  for (size_t i = 0; i < layers.size(); ++i) counterparts[layers[i]] = others[i];

  for (const Layer* layer : layers) {
    const Layer* other = counterparts.at(layer);
    if (layer->GetName() != other->GetName() || layer->GetDescriptor() != other->GetDescriptor() ||
        layer->GetNumInputSlots() != other->GetNumInputSlots()) {
      return false;
    }
    for (size_t i = 0; i < layer->GetNumOutputSlots(); ++i) {
      if (layer->GetOutputSlot(i).GetDeclaredTensorInfo() != other->GetOutputSlot(i).GetDeclaredTensorInfo()) {
        return false;
      }
    }
    for (size_t i = 0; i < layer->GetNumInputSlots(); ++i) {
      const OutputSlot* source = layer->GetSource(i);
      const OutputSlot* otherSource = other->GetSource(i);
      if ((source == nullptr) != (otherSource == nullptr)) return false;
      if (source != nullptr && (counterparts.at(&source->GetLayer()) != &otherSource->GetLayer() ||
                                source->GetIndex() != otherSource->GetIndex())) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace weft
