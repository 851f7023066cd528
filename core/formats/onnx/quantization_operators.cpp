// These spell out the arithmetic, with exact sums, in layers that know nothing of quantization.
#include "formats/onnx/operators.h"
#include "formats/onnx/windows.h"

namespace weft::onnx {
namespace {

using enum DataType;

bool IsScalar(Value value) { return value->GetTensorInfo().IsFixed() && Volume(value->GetTensorInfo().shape) == 1; }

/// Makes a scale or zero point broadcast against `x`. It may be one value, or one for each index of an axis.
Value PerAxis(const Node& node, Value parameter, Value x, int64_t axis) {
  if (parameter == nullptr) return nullptr;
  if (IsScalar(parameter)) return node.Reshape(parameter, Shape());
  return RankOf(parameter) == 1 ? node.AlignWith(parameter, x, axis) : parameter;
}

/// The same for an input of QuantizeLinear or DequantizeLinear, which may also have one for each block.
Value Parameter(Node& node, size_t input) {
  const int64_t axis = node.GetInt("axis", 1);
  const int64_t block = node.GetInt("block_size", 0);
  Value parameter = node.OptionalInput(input);
  if (block <= 0 || parameter == nullptr) return PerAxis(node, parameter, node.Input(), axis);
  return node.Gather(parameter, node.Over(node.Count(node.Size(node.Input(), axis)), block), axis);
}

/// The zero point may be null.
Value Center(const Node& node, Value x, Value zeroPoint, DataType type) {
  x = node.Cast(x, type);
  return zeroPoint != nullptr ? node.Minus(x, node.Cast(zeroPoint, type)) : x;
}

/// Rounds a number of steps, and saturates.
Value Quantize(const Node& node, Value steps, Value zeroPoint, DataType type) {
  Require(!IsFloat(type) && SizeOf(type) <= 2 && type != Bool, "it can't quantize to ", type);
  const int levels = 1 << (8 * SizeOf(type));
  const int lowest = type == Int8 || type == Int16 ? -levels / 2 : 0;
  steps = node.Unary(UnaryOperation::Round, node.Cast(steps, Float32));
  if (zeroPoint != nullptr) steps = node.Plus(steps, node.Cast(zeroPoint, Float32));
  return node.Cast(node.Clamp(steps, lowest, lowest + levels - 1), type);
}

Value QuantizeLinear(Node& node) {
  // It only bears on 8-bit floats.
  node.Ignore("saturate");
  const DataType precision =
      node.GetType("precision", IsFloat(TypeOf(node.Input(1))) ? TypeOf(node.Input(1)) : Float32);
  Value zeroPoint = Parameter(node, 2);
  const DataType type = node.GetType("output_dtype", zeroPoint != nullptr ? TypeOf(zeroPoint) : Uint8);
  return Quantize(node, node.Over(node.Cast(node.Input(), precision), node.Cast(Parameter(node, 1), precision)),
                  zeroPoint, type);
}

Value DequantizeLinear(Node& node) {
  Value real =
      node.Times(Center(node, node.Input(), Parameter(node, 2), Float32), node.Cast(Parameter(node, 1), Float32));
  return node.Cast(real, node.GetType("output_dtype", TypeOf(node.Input(1))));
}

Value DynamicQuantizeLinear(Node& node) {
  Value x = node.Input();
  Value low = node.Binary(BinaryOperation::Minimum, node.Reduce(ReduceOperation::Min, x, {}, false), 0);
  Value high = node.Binary(BinaryOperation::Maximum, node.Reduce(ReduceOperation::Max, x, {}, false), 0);
  Value scale =
      node.Select(node.Compare(ComparisonOperation::Equal, low, high), 1, node.Over(node.Minus(high, low), 255));
  Value zeroPoint = Quantize(node, node.Over(node.Unary(UnaryOperation::Neg, low), scale), nullptr, Uint8);
  node.SetOutput(1, scale);
  node.SetOutput(2, zeroPoint);
  return Quantize(node, node.Over(x, scale), zeroPoint, Uint8);
}

Value MultiplyIntegers(const Node& node, Value a, Value zeroOfA, Value b, Value zeroOfB) {
  return node.Add(MatMulDescriptor{}, Center(node, a, PerAxis(node, zeroOfA, a, -2), Int32),
                  Center(node, b, PerAxis(node, zeroOfB, b, -1), Int32));
}

Value ConvolveIntegers(Node& node, Value x, Value zeroOfX, Value weights, Value zeroOfWeights, Value bias) {
  x = Center(node, x, PerAxis(node, zeroOfX, x, 1), Float64);
  weights = Center(node, weights, PerAxis(node, zeroOfWeights, weights, 0), Float64);
  return node.Cast(Convolve(node, x, weights, bias != nullptr ? node.Cast(bias, Float64) : nullptr), Int32);
}

/// For the QLinear operators, whose scales are inputs 1, 4 and 6.
Value Requantize(const Node& node, Value sums, int64_t firstAxis, int64_t secondAxis) {
  const auto scale = [&](size_t input, int64_t axis) {
    return node.Cast(PerAxis(node, node.Input(input), sums, axis), Float32);
  };
  Value factor = node.Over(node.Times(scale(1, firstAxis), scale(4, secondAxis)), scale(6, firstAxis));
  return Quantize(node, node.Times(node.Cast(sums, Float32), factor), PerAxis(node, node.Input(7), sums, firstAxis),
                  TypeOf(node.Input(7)));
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
    {"QLinearConv",
     [](Node& node) {
       return Requantize(
           node,
           ConvolveIntegers(node, node.Input(0), node.Input(2), node.Input(3), node.Input(5), node.OptionalInput(8)), 1,
           1);
     }},
    {"QLinearMatMul",
     [](Node& node) {
       return Requantize(node, MultiplyIntegers(node, node.Input(0), node.Input(2), node.Input(3), node.Input(5)), -2,
                         -1);
     }},
    {"QuantizeLinear", QuantizeLinear},
};

}  // namespace

std::span<const Lowering> QuantizationLowerings() { return kLowerings; }

}  // namespace weft::onnx
