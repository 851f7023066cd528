#include <algorithm>
#include <numeric>
#include <ranges>

#include "layers/elementwise.h"
#include "optimizer/quantized/quantized.h"

namespace weft {
namespace {

constexpr int64_t kEntries = 256;

/// The input of which an element-wise layer is a function, if any other is one constant number.
Value ArgumentOf(const Layer& layer) {
  const LayerType type = layer.GetType();
  if (type == LayerType::Activation || type == LayerType::ElementwiseUnary) return layer.GetSource(0);
  if (type != LayerType::ElementwiseBinary) return nullptr;
  const size_t argument = ScalarOf(layer.GetSource(0)) ? 1 : 0;
  Value other = layer.GetSource(1 - argument);
  return ScalarOf(other) && RankOf(other) <= RankOf(layer.GetSource(argument)) ? layer.GetSource(argument) : nullptr;
}

/// Whether every backend gives the same bits, and cheaply.
bool IsExact(const Layer* layer) {
  using enum BinaryOperation;
  constexpr BinaryOperation kExact[] = {Add, Sub, Mul, Div, Maximum, Minimum};
  const auto* activation = layer->GetDescriptor().If<ActivationDescriptor>();
  if (activation != nullptr && activation->function == ActivationFunction::LeakyRelu) {
    return AlphaOf(*activation) == static_cast<float>(AlphaOf(*activation));
  }
  return ClampOf(&layer->GetOutputSlot()) || ChangesRepresentation(*layer) ||
         std::ranges::count(kExact, BinaryOperationOf(*layer)) > 0;
}

}  // namespace

Value LookUpActivation(const Builder& builder, Layer& quantize) {
  std::vector<const Layer*> steps = {&quantize};
  Value value = quantize.GetSource(0);
  for (; ArgumentOf(value->GetLayer()) != nullptr; value = ArgumentOf(value->GetLayer())) {
    steps.push_back(&value->GetLayer());
  }
  const std::optional<Dequantized> input = Dequantized::Of(value);
  if (!input || std::ranges::all_of(steps, IsExact)) return nullptr;
  steps.push_back(&value->GetLayer());
  for (const Layer* end : {steps.front(), steps.back()}) {
    for (const size_t slot : {1, 2}) {
      if (end->GetSource(slot) != nullptr && !ScalarOf(end->GetSource(slot))) return nullptr;
    }
  }
  const auto [min, max] = FindBounds(input->integers);
  if (max - min >= kEntries) return nullptr;

  Reals arguments(kEntries);
  std::iota(arguments.begin(), arguments.end(), min);
  Shape shape(std::max<size_t>(RankOf(value), 1), 1);
  shape.back() = kEntries;
  Value table = builder.Constant(MakeTensor({.shape = shape, .type = DataType::Int32}, arguments));
  Value replaced = input->integers;
  for (const Layer* step : std::views::reverse(steps)) {
    Producers inputs = SourcesOf(*step);
    inputs[inputs[0].slot == replaced ? 0 : 1] = table;
    table = AddFolded(builder, step->GetDescriptor(), inputs);
    replaced = &step->GetOutputSlot();
  }
  Value indices = input->integers;
  if (TypeOf(indices) != DataType::Uint8 || min != 0) {
    indices = builder.Add(QuantizeDescriptor{DataType::Uint8},
                          {Dequantized{indices}.Build(builder), nullptr, builder.Scalar(-min, DataType::Int32)});
  }
  const Layer& function = **std::ranges::find_if_not(steps, IsExact);
  return builder.For(function).Add(GatherDescriptor{},
                                   {AddFolded(builder, ReshapeDescriptor{{kEntries}}, {table}), indices});
}

}  // namespace weft
