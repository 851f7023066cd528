#include <algorithm>

#include "backends/gpu/dividing/dividing.h"
#include "backends/gpu/operator.h"
#include "backends/gpu/resources.h"

namespace weft::gpu {

int64_t CountBindings(std::span<Layer* const> layers, const Queue& queue) {
  const auto bytesOf = [](const OutputSlot& tensor) {
    const TensorInfo& info = tensor.GetTensorInfo();
    return info.IsFixed() ? static_cast<int64_t>(info.ByteCount()) : 1;
  };
  const auto piecesOf = [&](int64_t bytes) { return DivideRoundingUp(bytes, queue.PieceBytes()); };
  int64_t count = 0;
  int64_t smallConstantBytes = 0;
  std::vector<const OutputSlot*> seen;
  for (const Layer* layer : layers) {
    const Operation operation(*layer);
    const Operator* kind = FindOperator(operation);
    if (kind != nullptr)
      count += kind->extraBindings + (kind->countOtherBindings != nullptr ? kind->countOtherBindings(operation) : 0);
    for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
      const OutputSlot* source = layer->GetSource(slot);
      if (!HoldsElements(operation, slot) || std::ranges::count(layers, &source->GetLayer()) > 0) continue;
      if (std::ranges::count(seen, source) > 0) continue;
      seen.push_back(source);
      const bool isPacked = IsConstant(operation, slot) && kind != nullptr && kind->countPackedBytes != nullptr;
      const int64_t bytes = isPacked ? kind->countPackedBytes(operation, slot) : bytesOf(*source);
      if (IsConstant(operation, slot) && bytes < kLargeConstantBytes) {
        smallConstantBytes += RoundUp(bytes, 16);
      } else {
        count += piecesOf(bytes);
      }
    }
  }
  // A Split writes its outputs one at a time.
  const Layer& last = *layers.back();
  int64_t written = 0;
  for (size_t slot = 0; slot < last.GetNumOutputSlots(); ++slot) {
    const int64_t pieces = piecesOf(bytesOf(last.GetOutputSlot(slot)));
    written = last.GetType() == LayerType::Split ? std::max(written, pieces) : written + pieces;
  }
  return count + piecesOf(smallConstantBytes) + written;
}

}  // namespace weft::gpu
