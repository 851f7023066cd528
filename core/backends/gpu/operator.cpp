#include "backends/gpu/operator.h"

#include <algorithm>

#include "layers/quantize.h"

namespace weft::gpu {
namespace {

/// An open size is mostly a sentence's length or an image's side.
constexpr double kGuessedSize = 32;

/// Gives up once it has looked at `budget` tensors.
bool FitsInt32(const OutputSlot& tensor, int& budget) {
  const DataType type = tensor.GetTensorInfo().type;
  if (type != DataType::Int64) return !IsFloat(type) && (SizeOf(type) < 4 || type == DataType::Int32);
  const Layer& layer = tensor.GetLayer();
  const auto sourcesFit = [&](size_t first, size_t count) {
    for (size_t slot = first; slot < first + count; ++slot) {
      --budget;
      if (budget < 0 || !FitsInt32(*layer.GetSource(slot), budget)) return false;
    }
    return true;
  };
  switch (layer.GetType()) {
    case LayerType::Constant:
      // Loading takes its elements away, and asks only about layers that have been accepted.
      return !tensor.known.HasMemory() || tensor.known.info.ElementCount() == 0 ||
             BoundsOf(DataType::Int32).Contains(BoundsOf(tensor.known));
    case LayerType::MemCopy:
      return FitsInt32(*layer.GetSource(0), budget);
    case LayerType::Shape:
    case LayerType::NonZero:
    case LayerType::NonMaxSuppression:
      return true;
    case LayerType::TopK:
      return tensor.GetIndex() == 1;
    case LayerType::Concat:
      return sourcesFit(0, layer.GetNumInputSlots());
    case LayerType::Select:
      return sourcesFit(1, 2);
    case LayerType::Broadcast:
    case LayerType::Cast:
    case LayerType::Gather:
    case LayerType::GatherNd:
    case LayerType::Reshape:
    case LayerType::Slice:
    case LayerType::Squeeze:
    case LayerType::Transpose:
    case LayerType::Unsqueeze:
      return sourcesFit(0, 1);
    default:
      return false;
  }
}

}  // namespace

bool HasPlainTensors(const Operation& operation) {
  const auto isPlain = [](const Tensor* tensor) {
    const TensorInfo& info = tensor->info;
    return info.type != DataType::Float64 && info.type != DataType::Uint64 && std::ranges::count(info.shape, 0) == 0;
  };
  for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
    if (HoldsElements(operation, slot) && !isPlain(operation.inputs[slot])) return false;
  }
  return std::ranges::all_of(operation.outputs, isPlain);
}

bool IsTranspose(const Layer& layer) {
  return layer.GetType() == LayerType::Transpose || layer.GetType() == LayerType::Permute;
}

bool IsConstant(const Operation& operation, size_t slot) {
  return operation.Has(slot) && operation.layer->GetSource(slot)->GetLayer().GetType() == LayerType::Constant;
}

bool HoldsElements(const Operation& operation, size_t slot) {
  return operation.Has(slot) && !SignatureOf(operation.descriptor.Type()).At(slot).field;
}

bool IsReadExactly(const OutputSlot& tensor) {
  int budget = 32;
  return tensor.GetTensorInfo().type != DataType::Int64 || FitsInt32(tensor, budget);
}

bool AreReadExactly(const Operation& operation) {
  for (size_t slot = 0; slot < operation.inputs.size(); ++slot) {
    if (HoldsElements(operation, slot) && !IsReadExactly(*operation.layer->GetSource(slot))) return false;
  }
  return true;
}

double GuessVolume(const Shape& shape, size_t first, size_t last) {
  double volume = 1;
  for (size_t axis = first; axis < std::min(last, shape.size()); ++axis)
    volume *= shape[axis] == kOpen ? kGuessedSize : static_cast<double>(shape[axis]);
  return volume;
}

double CountRepeats(const Operation& operation, size_t slot) {
  return GuessVolume(operation.OutputShape()) / GuessVolume(operation.InputShape(slot));
}

}  // namespace weft::gpu
