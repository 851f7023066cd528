#include <algorithm>
#include <unordered_set>

#include "graph/inference.h"
#include "optimizer/passes.h"
#include "optimizer/quantized/quantized.h"
#include "optimizer/support/constant_folder.h"

namespace weft {
namespace {

/// Folds all but quantized constants and what is made of them.
void FoldAroundDequantize(Network& network) {
  ConstantFolder folder(network);
  std::unordered_set<const Layer*> kept;
  const auto isKept = [&](Producer source) {
    return source.slot != nullptr && kept.contains(&source.slot->GetLayer());
  };
  for (Layer* layer : network.GetLayers()) {
    const bool isKnown = layer->GetNumOutputSlots() > 0 && ConstantOf(&layer->GetOutputSlot()) != nullptr;
    // A Dequantize with no scale is a step in centering weights.
    const bool scales = layer->GetType() == LayerType::Dequantize && layer->GetSource(1) != nullptr;
    if (scales || (isKnown && std::ranges::any_of(SourcesOf(*layer), isKept))) {
      InferOutputs(*layer);
      kept.insert(layer);
    } else {
      folder.Fold(*layer);
    }
  }
}

/// Cancels a Quantize, or moves it before a Concat, where it can cancel or join the kernel of each part.
Value QuantizeEarlier(const Builder& builder, const Layer& quantize) {
  if (Value unchanged = FindUnchanged(quantize, quantize.GetSource(0))) return unchanged;
  const Layer& concat = quantize.GetSource(0)->GetLayer();
  Producers inputs = SourcesOf(quantize);
  if (concat.GetType() != LayerType::Concat || !Dequantized{nullptr, inputs[1].slot, inputs[2].slot}.IsPerTensor()) {
    return nullptr;
  }
  Producers parts = SourcesOf(concat);
  for (Producer& part : parts) {
    inputs[0] = part;
    Layer& added = builder.AddLayer(quantize.GetDescriptor(), inputs);
    part = FindUnchanged(added, part.slot);
    if (part.slot != nullptr) {
      Detach(added);
    } else {
      part = &added;
    }
  }
  return builder.For(concat).Add(concat.GetDescriptor(), parts);
}

/// Makes a Dequantize of what was just quantized to 8 bits read int16 with no zero point, as products need it.
Value CenterBetween(const Builder& builder, const Layer& layer) {
  const std::optional<Dequantized> parts = Dequantized::Of(&layer.GetOutputSlot());
  if (!parts || MadeBy<QuantizeDescriptor>(parts->integers) == nullptr) return nullptr;
  const DataType type = TypeOf(parts->integers);
  const std::optional<double> zeroPoint = UniformZeroPoint(parts->zeroPoint);
  if (SizeOf(type) != 1 || (parts->zeroPoint != nullptr && TypeOf(parts->zeroPoint) != type)) return nullptr;
  if (!zeroPoint || zeroPoint != UniformZeroPoint(OperandOf(parts->integers, 2))) return nullptr;
  const Builder quantizer = builder.For(parts->integers->GetLayer());
  Value centered = Center(quantizer, parts->integers, parts->zeroPoint);
  if (Value earlier = QuantizeEarlier(quantizer, centered->GetLayer())) {
    Detach(centered->GetLayer());
    centered = earlier;
  }
  RecordSameValues(*parts->integers, centered, /*isConverted=*/true);
  return Dequantized{centered, parts->scale, nullptr}.Build(builder);
}

Value KeepInteger(const Builder& builder, Layer& layer) {
  if (layer.GetType() == LayerType::Dequantize) return CenterBetween(builder, layer);
  if (Value product = MultiplyIntegers(builder, layer)) return product;
  return DequantizeLater(builder, layer);
}

Value DropRoundTrip(const Builder& builder, Layer& layer) {
  if (layer.GetType() != LayerType::Quantize) return nullptr;
  const auto cancels = [&](Producer part) { return FindUnchanged(layer, part.slot) != nullptr; };
  const Layer& producer = layer.GetSource(0)->GetLayer();
  const bool isJoinedUnchanged =
      producer.GetType() == LayerType::Concat && std::ranges::all_of(SourcesOf(producer), cancels);
  return isJoinedUnchanged ? QuantizeEarlier(builder, layer) : FindUnchanged(layer, layer.GetSource(0));
}

}  // namespace

void KeepIntegers(Network& network) {
  if (!HasQuantization(network)) return;
  FoldAroundDequantize(network);
  RewriteLayers(network, KeepInteger);
  RewriteLayers(network, DropRoundTrip);
}

}  // namespace weft
