#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_set>

#include "graph/layer_definition.h"
#include "optimizer/passes.h"
#include "optimizer/support/pattern.h"

namespace weft {
namespace {

/// Whether the last bit of an input can move the result by a whole step, as in floor(49 / 49).
bool Rounds(const InputSlot& input) {
  using enum UnaryOperation;
  const Layer& layer = input.GetLayer();
  if (SignatureOf(layer.GetType()).At(input.GetIndex()).field) return true;
  return Is<Floor>(layer) || Is<Ceil>(layer) || Is<Round>(layer) || Is<Sign>(layer) ||
         Is<BinaryOperation::Modulo>(layer) || Is<BinaryOperation::Remainder>(layer) || Is<LayerType::If>(layer) ||
         Is<LayerType::Loop>(layer) ||
         (layer.GetNumOutputSlots() > 0 && !IsFloat(TypeOf(&layer.GetOutputSlot())) && !Is<LayerType::Shape>(layer));
}

Value Multiply(const Builder& builder, const Layer& division) {
  Value divisor = division.GetSource(1);
  if (ConstantOf(divisor) == nullptr || TypeOf(divisor) != DataType::Float32) return nullptr;
  const auto hasReciprocal = [](float value) { return std::isnormal(1 / value); };
  if (!std::ranges::all_of(divisor->known.Elements<const float>(), hasReciprocal)) return nullptr;
  Value reciprocal = AddFolded(builder, ElementwiseUnaryDescriptor{UnaryOperation::Reciprocal}, {divisor});
  return builder.Binary(BinaryOperation::Mul, division.GetSource(0), reciprocal);
}

}  // namespace

void ReplaceDivisions(Network& network) {
  const std::vector<Layer*> layers = network.GetLayers();
  std::unordered_set<const Layer*> exact;
  const auto needsExactness = [&](const InputSlot* input) {
    return Rounds(*input) || exact.contains(&input->GetLayer());
  };
  for (Layer* layer : std::views::reverse(layers)) {
    // What is summed in a convolution differs in its last bits anyway.
    if (layer->GetSource(0) == nullptr || Is<LayerType::Convolution>(*layer)) continue;
    for (Value output : OutputsOf(*layer)) {
      if (std::ranges::any_of(output->GetConnections(), needsExactness)) exact.insert(layer);
    }
    if (!Is<BinaryOperation::Div>(*layer) || exact.contains(layer)) continue;
    if (Value product = Multiply(Builder(network, layer->GetName()), *layer)) Replace(layer->GetOutputSlot(), product);
  }
}

}  // namespace weft
