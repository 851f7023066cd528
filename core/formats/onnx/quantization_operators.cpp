#include <algorithm>

#include "formats/onnx/operators.h"
#include "formats/onnx/quantizing.h"
#include "formats/onnx/scope.h"
#include "formats/onnx/windows.h"
#include "graph/quantizing.h"

namespace weft::onnx {
namespace {

using enum DataType;

/// Notes the scale at that input and the zero point after it on a tensor, if they are constant lists and the scales
/// are positive.
Value Declare(const Node& node, Value integers, size_t first, int64_t axis = 0) {
  const Tensor& scale = node.Input(first)->known;
  Value zeroPoint = node.OptionalInput(first + 1);
  if (!scale.HasMemory() || scale.info.shape.size() > 1 || (zeroPoint != nullptr && !zeroPoint->known.HasMemory())) {
    return integers;
  }
  Quantization quantization{.scales = Read<double>(scale)};
  const size_t count = quantization.scales.size();
  quantization.zeroPoints = zeroPoint != nullptr ? Read<int64_t>(zeroPoint->known) : Ints(count);
  if (count > 1) quantization.axis = PositionOf(integers, axis);
  const bool isPositive = std::ranges::all_of(quantization.scales, [](double each) { return each > 0; });
  if (quantization.zeroPoints.size() == count && isPositive) DeclareQuantization(*integers, std::move(quantization));
  return integers;
}

Value ZeroPointOf(Node& node, DataType type, std::string_view tensor) {
  Value zeroPoint = node.OptionalInput(2);
  if (zeroPoint != nullptr && zeroPoint->known.HasMemory()) {
    CheckQuantization({.zeroPoints = Read<int64_t>(zeroPoint->known)}, type, tensor);
  }
  return Spread(node, zeroPoint);
}

/// Integers of under 8 bits take a byte each.
QuantizeDescriptor DescribeQuantize(Node& node) {
  Value zeroPoint = node.OptionalInput(2);
  const PackedSource* source = node.GetScope().GetBody().SourceOf(zeroPoint);
  const std::optional<Packing> asked = PackingOf(node.GetInt("output_dtype", 0));
  if (const std::optional<Packing> packing = source != nullptr ? source->packing : asked)
    return {packing->UnpackedType(), static_cast<double>(packing->Lowest()), static_cast<double>(packing->Highest())};
  return {node.GetType("output_dtype", zeroPoint != nullptr ? TypeOf(zeroPoint) : Uint8)};
}

Value QuantizeLinear(Node& node) {
  // It only bears on 8-bit floats.
  node.Ignore("saturate");
  const DataType precision =
      node.GetType("precision", IsFloat(TypeOf(node.Input(1))) ? TypeOf(node.Input(1)) : Float32);
  const QuantizeDescriptor quantize = DescribeQuantize(node);
  Value x = node.Cast(node.Input(), precision);
  Value scale = Spread(node, ScaleAt(node, 1, node.OutputName()));
  if (precision != Float32) x = node.Cast(node.Over(x, node.Cast(std::exchange(scale, nullptr), precision)), Float32);
  Value integers = node.Add(quantize, x, scale, ZeroPointOf(node, quantize.type, node.OutputName()));
  return node.GetInt("block_size", 0) > 0 ? integers : Declare(node, integers, 1, node.GetInt("axis", 1));
}

Value DequantizeLinear(Node& node) {
  Value x = node.Input();
  Body& body = node.GetScope().GetBody();
  const PackedSource* source = body.SourceOf(x);
  // Packed weights have a scale of 0 for a block of zeros.
  Value scale = Spread(node, source != nullptr ? node.Cast(node.Input(1), Float32) : ScaleAt(node, 1, x->name));
  Value real = node.Add(DequantizeDescriptor{}, x, scale, ZeroPointOf(node, TypeOf(x), x->name));
  if (x->GetLayer().GetType() == LayerType::Input && node.GetInt("block_size", 0) <= 0) {
    Declare(node, x, 1, node.GetInt("axis", 1));
  }
  real = node.Cast(real, node.GetType("output_dtype", TypeOf(node.Input(1))));
  if (source != nullptr) {
    body.packedSources[real] = {source->packing,       source->bytes,          node.Input(1),
                                node.OptionalInput(2), node.GetInt("axis", 1), node.GetInt("block_size", 0)};
  }
  return real;
}

Value DynamicQuantizeLinear(Node& node) {
  auto [integers, scale, zeroPoint] = QuantizeDynamically(node, node.Input());
  return node.SetOutputs({integers, scale, zeroPoint});
}

Value ConvolveIntegers(Node& node, Value x, Value zeroOfX, Value weights, Value zeroOfWeights, Value bias) {
  x = Center(node, x, PerAxis(node, zeroOfX, x, 1));
  return Convolve(node, x, CenterWeights(node, weights, PerAxis(node, zeroOfWeights, weights, 0)), bias);
}

/// For the QLinear products, whose scales are inputs 1, 4 and 6.
Value Requantize(const Node& node, Value sums, int64_t firstAxis, int64_t secondAxis) {
  const auto scale = [&](size_t input, std::string_view tensor, int64_t axis) {
    return PerAxis(node, ScaleAt(node, input, tensor), sums, axis);
  };
  Value first = scale(1, node.Input(0)->name, firstAxis);
  Value scaleOfSums = node.Times(first, scale(4, node.Input(3)->name, secondAxis));
  Value steps = node.Add(DequantizeDescriptor{}, sums, node.Over(scaleOfSums, scale(6, node.OutputName(), firstAxis)));
  Value zeroPoint = PerAxis(node, node.Input(7), sums, firstAxis);
  return Declare(node, node.Add(QuantizeDescriptor{TypeOf(zeroPoint)}, steps, nullptr, zeroPoint), 6, firstAxis);
}

Value QLinearConv(Node& node) {
  Value sums =
      ConvolveIntegers(node, node.Input(0), node.Input(2), node.Input(3), node.Input(5), node.OptionalInput(8));
  return Requantize(node, sums, 1, 1);
}

constexpr Lowering kLowerings[] = {
    {"ConvInteger",
     [](Node& node) {
       return ConvolveIntegers(node, node.Input(0), node.OptionalInput(2), node.Input(1), node.OptionalInput(3),
                               nullptr);
     }},
    {"DequantizeLinear", DequantizeLinear},
    {"DynamicQuantizeLinear", DynamicQuantizeLinear},
    {"MatMulInteger",
     [](Node& node) {
       return MultiplyIntegers(node, node.Input(0), node.OptionalInput(2), node.Input(1), node.OptionalInput(3));
     }},
    {"QLinearConv", QLinearConv},
    {"QLinearMatMul",
     [](Node& node) {
       return Requantize(node, MultiplyIntegers(node, node.Input(0), node.Input(2), node.Input(3), node.Input(5)), -2,
                         -1);
     }},
    {"QuantizeLinear", QuantizeLinear},
    {"com.microsoft.DequantizeLinear", DequantizeLinear},
    {"com.microsoft.QLinearConv", QLinearConv},
    {"com.microsoft.QuantizeLinear", QuantizeLinear},
};

}  // namespace

std::span<const Lowering> QuantizationLowerings() { return kLowerings; }

}  // namespace weft::onnx
