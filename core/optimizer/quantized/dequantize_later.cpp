#include <algorithm>

#include "layers/transpose.h"
#include "optimizer/quantized/quantized.h"

namespace weft {
namespace {

/// Whether the scales of single channels can follow their elements through the layer.
bool MovesChannels(const Layer& layer) {
  const LayerType type = layer.GetType();
  return ConstantOf(OperandOf(layer.GetSource(0))) != nullptr &&
         (type == LayerType::Transpose || type == LayerType::Permute || type == LayerType::Gather);
}

}  // namespace

Value MoveParameter(const Builder& builder, const Layer& layer, Value parameter) {
  if (parameter == nullptr || RankOf(parameter) == 0) return parameter;
  if (Volume(ShapeOf(parameter)) == 1) return AddFolded(builder, ReshapeDescriptor{}, {parameter});
  const size_t rank = RankOf(layer.GetSource(0));
  Producers inputs = SourcesOf(layer);
  inputs[0] = parameter = AddFolded(builder, UnsqueezeDescriptor{AllAxes(rank - RankOf(parameter))}, {parameter});
  const auto* gather = layer.GetDescriptor().If<GatherDescriptor>();
  if (gather != nullptr && ShapeOf(parameter)[ResolveAxis(gather->axis, rank)] == 1) {
    inputs[1] = builder.Constant(Tensor::Zeros({.shape = Shape(RankOf(inputs[1].slot), 1), .type = DataType::Int32}));
  }
  return AddFolded(builder, layer.GetDescriptor(), inputs);
}

Value DequantizeLater(const Builder& builder, Layer& layer) {
  const std::optional<Dequantized> input = Dequantized::Of(layer.GetSource(0));
  if (!input || SizeOf(TypeOf(input->integers)) > 2) return nullptr;
  const bool padsIntegersAlike = FillsWithZeros(layer) && UniformZeroPoint(input->zeroPoint) == 0;
  if (!OnlyMovesElements(layer) && !padsIntegersAlike) return nullptr;
  if (!input->IsPerTensor() && !MovesChannels(layer)) return nullptr;
  Dequantized later{nullptr, MoveParameter(builder, layer, input->scale),
                    MoveParameter(builder, layer, input->zeroPoint)};
  Producers inputs = SourcesOf(layer);
  inputs[0] = input->integers;
  if (layer.GetNumOutputSlots() == 1) {
    // Weights are moved at once, so that they are seen to be constant.
    later.integers = layer.GetType() == LayerType::Pad || layer.GetType() == LayerType::Gather
                         ? builder.Add(layer.GetDescriptor(), inputs)
                         : AddFolded(builder, layer.GetDescriptor(), inputs);
    return later.Build(builder);
  }
  const std::vector<Value> parts = OutputsOf(builder.AddLayer(layer.GetDescriptor(), inputs));
  for (Value part : parts) {
    later.integers = part;
    Redirect(layer.GetOutputSlot(part->GetIndex()), later.Build(builder));
  }
  return parts.front();
}

}  // namespace weft
