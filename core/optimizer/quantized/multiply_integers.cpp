#include <algorithm>
#include <cmath>

#include "optimizer/quantized/quantized.h"

namespace weft {
namespace {

/// A product of 16-bit integers could overflow its sums.
bool HasEightBits(const Dequantized& operand) {
  const DataType type = TypeOf(operand.integers);
  if (SizeOf(type) == 1) return operand.zeroPoint == nullptr || TypeOf(operand.zeroPoint) == type;
  return type == DataType::Int16 && operand.zeroPoint == nullptr &&
         IntegerBounds{-255, 255}.Contains(FindBounds(operand.integers));
}

/// Whether the input's scale can be applied to the sums instead.
bool IsSharedBySums(const Layer& layer, const OutputSlot* scale) {
  if (scale == nullptr || RankOf(scale) == 0) return true;
  const size_t rank = RankOf(layer.GetSource(0));
  if (RankOf(&layer.GetOutputSlot()) != rank) return false;
  const auto* flags = layer.GetDescriptor().If<MatMulDescriptor>();
  return flags != nullptr && !flags->transposeA ? ShapeOf(scale).back() == 1
                                                : VariesOnlyAlong(scale, rank, 0) && rank > 2;
}

/// The bias as int32, if it is quantized in the steps of the sums.
Value IntegerBias(const OutputSlot* bias, const OutputSlot* scaleOfSums) {
  // Converters multiply the two scales in float32 or in float64.
  constexpr double kTolerance = 1e-6;
  const std::optional<Dequantized> parts = Dequantized::Of(bias);
  if (!parts || TypeOf(parts->integers) != DataType::Int32 || UniformZeroPoint(parts->zeroPoint) != 0) return nullptr;
  if (ConstantOf(parts->scale) == nullptr || ConstantOf(scaleOfSums) == nullptr) return nullptr;
  const Shape shape = BroadcastShapes(ShapeOf(parts->scale), ShapeOf(scaleOfSums));
  const bool isSame = std::ranges::equal(
      ReadBroadcast<double>(parts->scale->known, shape), ReadBroadcast<double>(scaleOfSums->known, shape),
      [](double a, double b) { return std::abs(a - b) <= kTolerance * std::abs(b); });
  if (!isSame || ConstantOf(parts->integers) == nullptr) return nullptr;
  // A channel whose weights are next to nothing has a huge bias, which must leave room for the products.
  return IntegerBounds{-0x1p30, 0x1p30}.Contains(FindBounds(parts->integers)) ? parts->integers : nullptr;
}

}  // namespace

Value MultiplyIntegers(const Builder& builder, const Layer& layer) {
  if (!IsProduct(layer)) return nullptr;
  const std::optional<Dequantized> input = Dequantized::Of(layer.GetSource(0));
  const std::optional<Dequantized> weights = Dequantized::Of(layer.GetSource(1));
  if (!input || !weights || RankOf(weights->integers) < 2) return nullptr;
  const size_t rank = RankOf(weights->integers);
  const auto* flags = layer.GetDescriptor().If<MatMulDescriptor>();
  const size_t outputAxis = flags != nullptr ? rank - (flags->transposeB ? 2 : 1) : 0;
  if (!IsSharedBySums(layer, input->scale) || !VariesOnlyAlong(weights->scale, rank, outputAxis)) return nullptr;
  if (!HasEightBits(*input) || !HasEightBits(*weights)) return nullptr;

  Value perOutput = weights->scale;
  if (perOutput != nullptr && RankOf(perOutput) > 0)
    perOutput = AddFolded(builder, ReshapeDescriptor{{-1}}, {perOutput});
  // A scale that is found while the network runs is applied on its own, so that the other stays constant.
  Value lateScale = ConstantOf(input->scale) == nullptr ? input->scale : nullptr;
  Value scale = lateScale != nullptr ? perOutput : MultiplyScales(builder, input->scale, perOutput);
  Value bias = lateScale != nullptr ? nullptr : IntegerBias(layer.GetSource(2), scale);
  const auto centered = [&](const Dequantized& operand, auto center) {
    return SizeOf(TypeOf(operand.integers)) == 1 ? center(builder, operand.integers, operand.zeroPoint)
                                                 : operand.integers;
  };
  Value sums = builder.Add(layer.GetDescriptor(), {centered(*input, Center), centered(*weights, CenterWeights), bias});
  Value result = Dequantized{sums, scale, nullptr}.Build(builder);
  if (lateScale != nullptr) result = builder.Binary(BinaryOperation::Mul, result, lateScale);
  if (bias != nullptr || layer.GetSource(2) == nullptr) return result;
  return builder.Binary(BinaryOperation::Add, result, layer.GetSource(2));
}

}  // namespace weft
