#include <algorithm>

#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

void AppendNarrow(const Builder& builder, Layer& layer) {
  const CastDescriptor narrowing{DataType::Float16};
  Value past = NarrowFormOf(layer.GetSource(0));
  OutputSlot& wide = layer.GetOutputSlot();
  std::vector<Value> narrowed;
  for (const InputSlot* reader : wide.GetConnections()) {
    if (reader->GetLayer().GetDescriptor() == narrowing) narrowed.push_back(&reader->GetLayer().GetOutputSlot());
  }
  if (past == nullptr || past->GetLayer().GetType() != LayerType::Input || narrowed.empty()) return;
  Producers inputs = SourcesOf(layer);
  for (Producer& input : inputs) {
    if (input.slot == nullptr || TypeOf(input.slot) != DataType::Float32) continue;
    Value narrow = NarrowFormOf(input.slot);
    input = narrow != nullptr ? narrow : builder.Add(narrowing, {input});
  }
  Value present = builder.Add(layer.GetDescriptor(), inputs);
  for (Value twin : narrowed) Redirect(*twin, present);
  Redirect(wide, builder.Add(CastDescriptor{DataType::Float32}, {present}));
}

void ReadNarrow(Layer& layer, std::initializer_list<size_t> slots) {
  if (!std::ranges::all_of(slots, [&](size_t slot) { return NarrowFormOf(layer.GetSource(slot)) != nullptr; })) return;
  for (const size_t slot : slots) Reconnect(layer.GetInputSlot(slot), NarrowFormOf(layer.GetSource(slot)));
}

}  // namespace

void KeepCachesNarrow(Network& network) {
  for (Layer* layer : network.GetLayers()) {
    const LayerType type = layer->GetType();
    if (type == LayerType::Concat || type == LayerType::UpdateCache) AppendNarrow(Builder(network, *layer), *layer);
    if (type == LayerType::Shape) ReadNarrow(*layer, {0});
    if (type == LayerType::Attention) ReadNarrow(*layer, {1, 2});
  }
}

}  // namespace weft
