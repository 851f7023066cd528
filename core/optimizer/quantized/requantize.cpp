#include <algorithm>
#include <cmath>

#include "layers/pooling.h"
#include "optimizer/passes.h"
#include "optimizer/quantized/quantized.h"

namespace weft {
namespace {

/// Moves the clamps before a Quantize into its bounds.
void AbsorbClamps(Layer& layer) {
  const std::optional<double> scale = Dequantized{.scale = layer.GetSource(1)}.ConstantScale();
  const std::optional<double> zeroPoint = UniformZeroPoint(layer.GetSource(2));
  if (!scale || !(*scale > 0) || !std::isfinite(*scale) || !zeroPoint) return;
  while (const auto clamp = ClampOf(layer.GetSource(0))) {
    const auto& quantize = layer.GetDescriptor().As<QuantizeDescriptor>();
    const IntegerBounds bounds = BoundsOf(quantize);
    const auto steps = [&](double value) {
      return std::clamp(std::nearbyint(static_cast<float>(value) / static_cast<float>(*scale)) + *zeroPoint, bounds.min,
                        bounds.max);
    };
    layer.SetDescriptor(QuantizeDescriptor{quantize.type, steps(clamp->first), steps(clamp->second)});
    RecordAbsorbed(layer, layer.GetSource(0)->GetLayer());
    Reconnect(layer.GetInputSlot(0), OperandOf(layer.GetSource(0)));
  }
}

/// A tensor over a constant, worked into the constants that it is made with. Null if it has none.
Value DivideWithin(const Builder& outer, Value value, Value divisor, bool mayBranch = true) {
  using enum BinaryOperation;
  const Builder builder = outer.For(value->GetLayer());
  const auto divide = [&](Value constant) {
    return AddFolded(builder, ElementwiseBinaryDescriptor{Div}, {constant, divisor});
  };
  if (ConstantOf(value) != nullptr) return divide(value);
  if (std::optional<Dequantized> parts = Dequantized::Of(value)) {
    if (ConstantOf(parts->scale) == nullptr) return nullptr;
    parts->scale = divide(parts->scale);
    const auto isNormal = [](float scale) { return std::isnormal(scale); };
    if (!std::ranges::all_of(parts->scale->known.Elements<const float>(), isNormal)) return nullptr;
    return ScalarOf(parts->scale) == 1 ? parts->WholeNumbers(builder) : parts->Build(builder);
  }
  const std::optional<BinaryOperation> operation = BinaryOperationOf(value->GetLayer());
  if (!mayBranch || !operation || (operation != Add && operation != Sub && operation != Mul)) return nullptr;
  if (!Dequantized::Of(OperandOf(value, 0)) && !Dequantized::Of(OperandOf(value, 1))) return nullptr;
  Value a = DivideWithin(builder, OperandOf(value, 0), divisor, false);
  Value b = operation == Mul ? OperandOf(value, 1) : DivideWithin(builder, OperandOf(value, 1), divisor, false);
  return a != nullptr && b != nullptr ? builder.Binary(*operation, a, b) : nullptr;
}

/// Pools or resizes the integers themselves, where a Quantize would give some of them back.
Value PickIntegers(const Builder& builder, const Layer& quantize) {
  const Layer& picker = quantize.GetSource(0)->GetLayer();
  if (!OnlyPicksElements(picker) || OnlyReaderOf(*picker.GetSource(0)) == nullptr) return nullptr;
  Producers inputs = SourcesOf(picker);
  Value integers = inputs[0].slot = FindUnchanged(quantize, inputs[0].slot);
  if (integers == nullptr) return nullptr;
  const bool hasKernel = picker.GetType() == LayerType::Resize || HasPixelsOfWholeWords(integers->GetTensorInfo());
  return hasKernel ? builder.For(picker).Add(picker.GetDescriptor(), inputs) : nullptr;
}

Value SimplifyQuantize(const Builder& builder, Layer& layer) {
  if (layer.GetType() != LayerType::Quantize) return nullptr;
  AbsorbClamps(layer);
  if (Value picked = PickIntegers(builder, layer)) return picked;
  if (Value entries = LookUpActivation(builder, layer)) return entries;
  SumExactly(builder, layer);
  if (!ScalarOf(layer.GetSource(1)) || RankOf(layer.GetSource(1)) > 0) return nullptr;
  if (Value steps = DivideWithin(builder, layer.GetSource(0), layer.GetSource(1))) {
    Reconnect(layer.GetInputSlot(0), steps);
    Reconnect(layer.GetInputSlot(1), nullptr);
  }
  return nullptr;
}

/// Whether each sum of a convolution, and each part of one, is a whole number that float32 holds.
bool FitsFloats(const Layer& convolution, bool withBias) {
  const auto [min, max] = FindBounds(convolution.GetSource(0));
  const Tensor* bias = ConstantOf(convolution.GetSource(2));
  const Tensor* filters = ConstantOf(convolution.GetSource(1));
  if (filters == nullptr || (withBias && bias == nullptr)) return false;
  const Reals weights = Read<double>(*filters);
  Reals sums = withBias ? Read<double>(*bias) : Reals(static_cast<size_t>(filters->info.shape.front()));
  for (double& sum : sums) sum = std::abs(sum);
  for (size_t i = 0; i < weights.size(); ++i) {
    sums[i / (weights.size() / sums.size())] += std::abs(weights[i]) * std::max(max, -min);
  }
  return std::ranges::all_of(sums, [](double sum) { return sum <= 0x1p24; });
}

/// Integer kernels are for constant weights and large groups. Other products are quicker on floats that are whole.
Value MultiplyWholeFloats(const Builder& outer, Layer& layer) {
  using enum LayerType;
  if (layer.GetType() != Dequantize || layer.GetSource(2) != nullptr) return nullptr;
  const Layer& product = layer.GetSource(0)->GetLayer();
  if (!HasRanks(product)) return nullptr;
  const LayerType type = product.GetType();
  const bool isGrouped = type == Convolution && HasSmallGroups(product) && FitsFloats(product, false);
  const bool isOfActivations = type == MatMul && ConstantOf(product.GetSource(1)) == nullptr;
  if (!isGrouped && !isOfActivations && type != TransposeConvolution) return nullptr;
  if (TypeOf(product.GetSource(0)) != DataType::Int16) return nullptr;

  const Builder builder = outer.For(product);
  Producers inputs = SourcesOf(product);
  for (Producer& input : inputs) {
    if (input.slot != nullptr) input = AddFolded(builder, DequantizeDescriptor{}, {input});
  }
  Value lateBias = type != MatMul && FitsFloats(product, true) ? nullptr : std::exchange(inputs[2].slot, nullptr);
  Value sums = builder.Add(product.GetDescriptor(), inputs);
  if (lateBias != nullptr) sums = builder.Binary(BinaryOperation::Add, sums, lateBias);
  return MultiplyScales(builder, sums, layer.GetSource(1));
}

/// ONNX follows MatMulInteger with a Cast.
Value DequantizeSums(const Builder& builder, Layer& layer) {
  const LayerType producer = layer.GetSource(0)->GetLayer().GetType();
  const bool castsSums = layer.GetType() == LayerType::Cast && TypeOf(layer.GetSource(0)) == DataType::Int32 &&
                         TypeOf(&layer.GetOutputSlot()) == DataType::Float32 &&
                         (producer == LayerType::MatMul || producer == LayerType::Convolution);
  return castsSums ? Dequantized{layer.GetSource(0)}.Build(builder) : nullptr;
}

/// Bytes that the kernels can't pool as they are.
Value PoolWholeFloats(const Builder& builder, Layer& layer) {
  const DataType type = TypeOf(&layer.GetOutputSlot());
  if (layer.GetType() != LayerType::Pooling || !IsByte(type) ||
      HasPixelsOfWholeWords(layer.GetSource(0)->GetTensorInfo()))
    return nullptr;
  Value pooled = builder.Add(layer.GetDescriptor(), {Dequantized{layer.GetSource(0)}.Build(builder)});
  return builder.Add(QuantizeDescriptor{type}, {pooled});
}

/// A Transpose that found none to cancel has been pushed between a Dequantize and its reader.
Value TransposeIntegers(const Builder& builder, Layer& layer) {
  return layer.GetType() == LayerType::Transpose ? DequantizeLater(builder, layer) : nullptr;
}

}  // namespace

void Requantize(Network& network) {
  if (!HasQuantization(network)) return;
  for (const Rule rule : {TransposeIntegers, DequantizeSums, SimplifyQuantize, MultiplyWholeFloats, PoolWholeFloats}) {
    RewriteLayers(network, rule);
    network.Sort();
    RemoveDeadLayers(network);
  }
  MergeDuplicates(network);
}

}  // namespace weft
