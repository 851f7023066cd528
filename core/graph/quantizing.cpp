#include "graph/quantizing.h"

#include <algorithm>
#include <cmath>

#include "graph/inference.h"
#include "layers/product_weights.h"

namespace weft {
namespace {

constexpr double kSteps = 255;

bool IsUsableScale(double scale) { return scale > 0 && std::isfinite(scale); }

/// Makes the Quantize that gave the integers leave out the zero point, which then only moves its bounds.
Value QuantizeWithoutZeroPoint(const Builder& builder, const Layer& quantize) {
  using enum BinaryOperation;
  const auto [min, max] = BoundsOf(quantize.GetDescriptor().As<QuantizeDescriptor>());
  Value input = quantize.GetSource(0);
  Value scale = quantize.GetSource(1);
  Value zeroPoint = quantize.GetSource(2);
  if (const std::optional<double> zero = UniformZeroPoint(zeroPoint)) {
    return builder.Add(QuantizeDescriptor{DataType::Int16, min - *zero, max - *zero}, {input, scale});
  }
  Value low = builder.Binary(Sub, builder.Scalar(min), builder.Add(DequantizeDescriptor{}, {zeroPoint}));
  Value high = builder.Binary(Add, low, builder.Scalar(max - min));
  if (scale != nullptr) input = builder.Binary(Div, input, scale);
  return builder.Add(QuantizeDescriptor{DataType::Int16, -kSteps, kSteps},
                     {builder.Binary(Minimum, builder.Binary(Maximum, input, low), high)});
}

/// A large one is not copied: the product that reads it takes its zero point.
bool IsSmallConstant(const OutputSlot* integers) {
  return integers->known.HasMemory() && !IsWorthKeepingNarrow(integers->GetTensorInfo().shape);
}

/// Whole models' weights pass through here, so it does without the reference kernels.
Tensor Subtract(const Tensor& integers, double zeroPoint, DataType type) {
  Tensor result({.shape = integers.info.shape, .type = type});
  result.Allocate();
  const int16_t flip = integers.info.type == DataType::Int8 ? 128 : 0;
  const auto offset = static_cast<int16_t>(flip + zeroPoint);
  const auto fill = [&]<class T>(std::span<T> elements) {
    using Bytes [[gnu::aligned(1), gnu::may_alias]] = uint8_t __attribute__((vector_size(8)));
    using Halves = int16_t __attribute__((vector_size(16)));
    using Results [[gnu::aligned(1), gnu::may_alias]] = T __attribute__((vector_size(8 * sizeof(T))));
    const uint8_t* bytes = integers.Elements<const uint8_t>().data();
    size_t i = 0;
    for (; i + 8 <= elements.size(); i += 8) {
      const Halves wide = __builtin_convertvector(*reinterpret_cast<const Bytes*>(bytes + i), Halves);
      *reinterpret_cast<Results*>(&elements[i]) = __builtin_convertvector((wide ^ flip) - offset, Results);
    }
    for (; i < elements.size(); ++i) elements[i] = static_cast<T>((bytes[i] ^ flip) - offset);
  };
  type == DataType::Int8 ? fill(result.Elements<int8_t>()) : fill(result.Elements<int16_t>());
  return result;
}

}  // namespace

bool AreUsableScales(const Reals& scales) { return std::ranges::all_of(scales, IsUsableScale); }

void CheckQuantization(const Quantization& quantization, DataType type, std::string_view name) {
  for (const double scale : quantization.scales) {
    Require(IsUsableScale(scale), "the tensor '", name, "' has the scale ", scale,
            ", but a scale must be positive and finite");
  }
  const IntegerBounds bounds = BoundsOf(type);
  for (const int64_t zeroPoint : quantization.zeroPoints) {
    const auto value = static_cast<double>(zeroPoint);
    Require(bounds.Contains({value, value}), "the tensor '", name, "' has the zero point ", zeroPoint,
            ", which is out of range for ", type);
  }
}

void DeclareQuantization(OutputSlot& tensor, Quantization quantization) {
  TensorInfo info = tensor.GetTensorInfo();
  info.quantization = std::move(quantization);
  tensor.SetTensorInfo(std::move(info));
  InferOutputs(tensor.GetLayer());
}

std::optional<double> UniformZeroPoint(const OutputSlot* zeroPoint) {
  if (zeroPoint == nullptr) return 0;
  if (!zeroPoint->known.HasMemory()) return {};
  const Reals values = Read<double>(zeroPoint->known);
  if (values.empty() || std::ranges::count(values, values.front()) != std::ssize(values)) return {};
  return values.front();
}

Value Center(const Builder& builder, Value integers, Value zeroPoint) {
  const DataType type = integers->GetTensorInfo().type;
  Require(type == DataType::Int8 || type == DataType::Uint8, "'", integers->name, "' must be int8 or uint8, but is ",
          type);
  Require(zeroPoint == nullptr || zeroPoint->GetTensorInfo().type == type, "the zero point of '", integers->name,
          "' must be ", type, " too");
  const std::optional<double> zero = UniformZeroPoint(zeroPoint);
  const Layer& producer = integers->GetLayer();
  if (producer.GetType() == LayerType::Quantize &&
      (producer.GetSource(2) == zeroPoint || (zero && zero == UniformZeroPoint(producer.GetSource(2))))) {
    return QuantizeWithoutZeroPoint(builder, producer);
  }
  if (zero && IsSmallConstant(integers)) return builder.Constant(Subtract(integers->known, *zero, DataType::Int16));
  const auto [min, max] = BoundsOf(type);
  return builder.Add(QuantizeDescriptor{DataType::Int16, min - zero.value_or(max), max - zero.value_or(min)},
                     {builder.Add(DequantizeDescriptor{}, {integers, nullptr, zeroPoint})});
}

Value CenterWeights(const Builder& builder, Value integers, Value zeroPoint) {
  const DataType type = integers->GetTensorInfo().type;
  const std::optional<double> zero = UniformZeroPoint(zeroPoint);
  if (type == DataType::Int8 && zero == 0) return integers;
  if (type == DataType::Uint8 && zero == 128 && IsSmallConstant(integers)) {
    return builder.Constant(Subtract(integers->known, *zero, DataType::Int8));
  }
  return Center(builder, integers, zeroPoint);
}

DynamicRange FindDynamicRange(const Builder& builder, Value input, const Ints& axes) {
  using enum BinaryOperation;
  const auto extreme = [&](ReduceOperation operation) {
    return builder.Add(ReduceDescriptor{operation, axes, !axes.empty()}, {input});
  };
  const ActivationDescriptor relu{ActivationFunction::Relu};
  Value depth = builder.Add(relu, {builder.Unary(UnaryOperation::Neg, extreme(ReduceOperation::Min))});
  Value height = builder.Add(relu, {extreme(ReduceOperation::Max)});
  Value scale = builder.Binary(Div, builder.Binary(Add, height, depth), builder.Scalar(kSteps));
  // Nothing but zeros get a scale of 1. Unlike a Select, this arithmetic joins the reduction's kernel.
  Value isPositive = builder.Unary(UnaryOperation::Ceil, builder.Binary(Minimum, scale, builder.Scalar(1)));
  return {builder.Binary(Add, scale, builder.Binary(Sub, builder.Scalar(1), isPositive)), depth};
}

}  // namespace weft
