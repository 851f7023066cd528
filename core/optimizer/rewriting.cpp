#include "optimizer/rewriting.h"

#include <algorithm>

namespace weft {

const Tensor* ConstantOf(const OutputSlot* slot) {
  return slot != nullptr && slot->known.HasMemory() ? &slot->known : nullptr;
}

Layer* OnlyReaderOf(const OutputSlot& slot) {
  return slot.GetConnections().size() == 1 ? &slot.GetConnections().front()->GetLayer() : nullptr;
}

void Reconnect(InputSlot& input, OutputSlot* source) {
  OutputSlot* previous = input.GetConnection();
  input.Disconnect();
  if (source != nullptr) source->Connect(input);
  if (previous != nullptr && previous->GetConnections().empty() &&
      previous->GetLayer().GetType() == LayerType::Constant) {
    previous->known.Place(nullptr);
    previous->GetLayer().SetDescriptor(ConstantDescriptor{});
  }
}

void Detach(Layer& layer) {
  for (size_t i = 0; i < layer.GetNumInputSlots(); ++i) Reconnect(layer.GetInputSlot(i), nullptr);
}

void RecordAbsorbed(Layer& heir, const Layer& absorbed) {
  std::vector<std::string>& names = heir.absorbedNames;
  names.insert(names.end(), absorbed.absorbedNames.begin(), absorbed.absorbedNames.end());
  if (absorbed.GetName() != heir.GetName() && (names.empty() || names.back() != absorbed.GetName())) {
    names.push_back(absorbed.GetName());
  }
}

}  // namespace weft
