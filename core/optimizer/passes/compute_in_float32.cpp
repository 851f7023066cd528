#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "graph/inference.h"
#include "graph/layer_definition.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

bool CanWiden(const Layer& layer) {
  for (Value output : OutputsOf(layer)) {
    if (output->GetDeclaredTensorInfo()) return false;
  }
  return IsPure(layer) && layer.GetType() != LayerType::BitCast;
}

/// Such a layer gains nothing from float32, and a table of embeddings stays half the size.
bool OnlyPassesElementsOn(const Layer& layer) {
  const LayerType type = layer.GetType();
  return IsView(layer) || DefinitionOf(type).listMoves != nullptr || type == LayerType::Gather ||
         type == LayerType::Shape || type == LayerType::Cast;
}

/// A Cast to float16 among the layers that spell out one operator, which rounds only its result.
bool OnlyMatchesTypes(const Layer& layer) {
  return layer.isAuxiliary && layer.GetDescriptor() == CastDescriptor{DataType::Float16} && CanWiden(layer);
}

/// Whether a Cast to float16 is only there to suit a model's types, around weights with scales or a cache that comes
/// as float32. What reads it may then as well have the floats, as it has those of all other layers.
bool IsNeedlessNarrowing(const Layer& layer) {
  if (layer.GetDescriptor() != CastDescriptor{DataType::Float16} || !CanWiden(layer)) return false;
  Value floats = layer.GetSource(0);
  if (TypeOf(floats) != DataType::Float32 || OnlyReaderOf(*floats) == nullptr) return false;
  const LayerType source = floats->GetLayer().GetType();
  if (source != LayerType::Input) return source == LayerType::BlockMatMul || source == LayerType::Dequantize;
  return std::ranges::all_of(layer.GetOutputSlot().GetConnections(), [](const InputSlot* reader) {
    return reader->GetLayer().GetType() == LayerType::Concat || reader->GetLayer().GetType() == LayerType::Shape;
  });
}

}  // namespace

void ComputeInFloat32(Network& network) {
  std::unordered_set<const OutputSlot*> widened;
  std::unordered_map<Value, Value> converted;
  for (Layer* layer : network.GetLayers()) {
    if (IsNeedlessNarrowing(*layer)) {
      widened.insert(layer->GetSource(0));
      Replace(layer->GetOutputSlot(), layer->GetSource(0));
      continue;
    }
    if (OnlyMatchesTypes(*layer)) {
      layer->SetDescriptor(CastDescriptor{DataType::Float32});
      InferOutputs(*layer);
      widened.insert(&layer->GetOutputSlot());
      continue;
    }
    bool readsHalves = false;
    bool readsWidened = false;
    for (const Producer source : SourcesOf(*layer)) {
      readsHalves = readsHalves || (source.slot != nullptr && TypeOf(source.slot) == DataType::Float16);
      readsWidened = readsWidened || widened.contains(source.slot);
    }
    if (!readsWidened && (!readsHalves || OnlyPassesElementsOn(*layer))) continue;
    const bool widens = CanWiden(*layer);
    for (size_t i = 0; i < layer->GetNumInputSlots(); ++i) {
      Value source = layer->GetSource(i);
      if (source == nullptr || !(widens ? TypeOf(source) == DataType::Float16 : widened.contains(source))) continue;
      Value& twin = converted[source];
      const CastDescriptor cast{widens ? DataType::Float32 : DataType::Float16};
      if (twin == nullptr) twin = Builder(network, source->GetLayer()).Add(cast, {source});
      Reconnect(layer->GetInputSlot(i), twin);
    }
    if (!widens) continue;
    std::vector<Value> halves = OutputsOf(*layer);
    std::erase_if(halves, [](Value output) { return TypeOf(output) != DataType::Float16; });
    InferOutputs(*layer);
    for (Value output : halves) {
      if (TypeOf(output) == DataType::Float32) widened.insert(output);
    }
  }
}

}  // namespace weft
