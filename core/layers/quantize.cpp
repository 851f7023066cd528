#include "layers/quantize.h"

#include <algorithm>
#include <cmath>

#include "base/numbers.h"
#include "layers/elementwise.h"

namespace weft {
namespace {

void RequireParameterTypes(const Operation& operation) {
  if (operation.Has(1)) {
    Require(operation.InputType(1) == DataType::Float32, "the scale must be float32, but is ", operation.InputType(1));
  }
  if (operation.Has(2)) RequireIntegers(operation, 2);
}

void InferQuantizeTypes(Operation& operation) {
  const auto& quantize = operation.As<QuantizeDescriptor>();
  Require(operation.InputType() == DataType::Float32, "the input must be float32, but is ", operation.Input().info);
  Require(!IsFloat(quantize.type) && SizeOf(quantize.type) <= 2 && quantize.type != DataType::Bool,
          "the type must be an integer of 8 or 16 bits, but is ", quantize.type);
  const IntegerBounds bounds = BoundsOf(quantize);
  Require(bounds.min <= bounds.max && BoundsOf(quantize.type).Contains(bounds) &&
              bounds == IntegerBounds{std::floor(bounds.min), std::floor(bounds.max)},
          "min and max must be whole numbers, in order, that fit in ", quantize.type);
  RequireParameterTypes(operation);
  operation.Output().info.type = quantize.type;
}

void InferDequantizeTypes(Operation& operation) {
  RequireIntegers(operation, 0);
  RequireParameterTypes(operation);
  operation.Output().info.type = DataType::Float32;
}

void InferShapes(Operation& operation) {
  KeepShape(operation);
  RequireFitsOutput(operation, 1);
  RequireFitsOutput(operation, 2);
}

/// A stretch of a tensor's elements, as a vector that shares its memory.
Tensor StretchOf(const Tensor& tensor, int64_t first, int64_t count) {
  const DataType type = tensor.info.type;
  return Tensor::ViewOf({.shape = {count}, .type = type}, tensor.Data() + (first * static_cast<int64_t>(SizeOf(type))));
}

/// Writes a function of each element, its scale and its zero point. It goes in stretches, since a whole weight as
/// doubles would take eight times its memory.
void Map(const Tensor& input, const Tensor* scale, const Tensor* zeroPoint, const Tensor& output,
         const std::function<double(double, float, double)>& function) {
  constexpr int64_t kStretch = 1 << 14;
  LoopNest loops{.sizes = input.info.shape};
  const auto read = [&](const Tensor* parameter, double otherwise) {
    const bool varies = parameter != nullptr && parameter->info.ElementCount() != 1;
    loops.strides.push_back(BroadcastStrides(varies ? parameter->info.shape : Shape(), loops.sizes.size()));
    return parameter != nullptr ? Read<double>(*parameter) : Reals{otherwise};
  };
  const Reals scales = read(scale, 1);
  const Reals zeroPoints = read(zeroPoint, 0);
  loops.Simplify();
  const int64_t rowLength = loops.sizes.back();
  const int64_t scaleStep = loops.strides[0].back();
  const int64_t zeroStep = loops.strides[1].back();
  loops.sizes.pop_back();

  Indexer row(loops.sizes);
  const int64_t total = Volume(input.info.shape);
  for (int64_t first = 0, column = 0; first < total; first += kStretch) {
    const int64_t count = std::min(total - first, kStretch);
    Reals values = Read<double>(StretchOf(input, first, count));
    for (double* value = values.data(); value < values.data() + count;) {
      const double* rowScales = scales.data() + Dot(*row, loops.strides[0]);
      const double* rowZeros = zeroPoints.data() + Dot(*row, loops.strides[1]);
      for (; column < rowLength && value < values.data() + count; ++column, ++value)
        *value = function(*value, static_cast<float>(rowScales[column * scaleStep]), rowZeros[column * zeroStep]);
      if (column < rowLength) continue;
      column = 0;
      ++row;
    }
    Write(StretchOf(output, first, count), values);
  }
}

void Quantize(Operation& operation) {
  const IntegerBounds bounds = BoundsOf(operation.As<QuantizeDescriptor>());
  const auto quantize = [&](double value, float scale, double zeroPoint) {
    const double steps = std::nearbyint(static_cast<float>(value) / scale) + zeroPoint;
    return steps >= bounds.min ? std::min(steps, bounds.max) : bounds.min;
  };
  Map(operation.Input(), operation.inputs[1], operation.inputs[2], operation.Output(), quantize);
}

double DequantizeElement(double value, float scale, double zeroPoint) {
  return static_cast<float>(value - zeroPoint) * scale;
}

void Dequantize(Operation& operation) {
  Map(operation.Input(), operation.inputs[1], operation.inputs[2], operation.Output(), DequantizeElement);
}

}  // namespace

IntegerBounds BoundsOf(DataType type) {
  using enum DataType;
  const double levels = std::ldexp(1, 8 * static_cast<int>(SizeOf(type)));
  const double min = type == Int8 || type == Int16 || type == Int32 || type == Int64 ? -levels / 2 : 0;
  return {min, min + levels - 1};
}

IntegerBounds BoundsOf(const QuantizeDescriptor& quantize) {
  const IntegerBounds whole = BoundsOf(quantize.type);
  return {quantize.min.value_or(whole.min), quantize.max.value_or(whole.max)};
}

IntegerBounds BoundsOf(const Tensor& integers) {
  if (integers.info.type != DataType::Int16) {
    const auto [min, max] = std::ranges::minmax(Read<double>(integers));
    return {min, max};
  }
  // Whole models' weights pass through here.
  using Halves [[gnu::aligned(1), gnu::may_alias]] = int16_t __attribute__((vector_size(16)));
  constexpr size_t kCount = sizeof(Halves) / sizeof(int16_t);
  const std::span<const int16_t> values = integers.Elements<const int16_t>();
  Halves least = Halves{} + values.front();
  Halves most = least;
  for (size_t i = 0; i + kCount <= values.size(); i += kCount) {
    const Halves next = *reinterpret_cast<const Halves*>(&values[i]);
    least = next < least ? next : least;
    most = next > most ? next : most;
  }
  Ints rest(values.end() - static_cast<ptrdiff_t>(values.size() % kCount), values.end());
  for (size_t i = 0; i < kCount; ++i) rest.insert(rest.end(), {least[i], most[i]});
  return {static_cast<double>(std::ranges::min(rest)), static_cast<double>(std::ranges::max(rest))};
}

std::optional<int16_t> FindOffsetIntoInt8(const Tensor& weights) {
  if (weights.info.type == DataType::Int8) return 0;
  const auto [min, max] = BoundsOf(weights);
  const double offset = max > INT8_MAX ? max - INT8_MAX : std::min(min - INT8_MIN, 0.0);
  if (max - min > UINT8_MAX || std::abs(offset) > INT8_MAX) return {};
  return static_cast<int16_t>(offset);
}

Reals DequantizeElements(const Tensor& integers, const Tensor* scale, const Tensor* zeroPoint) {
  const Tensor floats = Tensor::Zeros({.shape = integers.info.shape});
  Map(integers, scale, zeroPoint, floats, DequantizeElement);
  return Read<double>(floats);
}

bool IsIntegerProduct(const Operation& operation) {
  const bool hasWideBias = operation.Has(2) && operation.InputType(2) == DataType::Int32;
  return operation.InputType() == DataType::Int16 || (IsByte(operation.InputType()) && hasWideBias);
}

void InferIntegerProduct(Operation& operation) {
  Require(operation.InputType(1) == DataType::Int8 || operation.InputType(1) == DataType::Int16,
          "int32 sums need int8 or int16 weights, but they are ", operation.InputType(1));
  if (operation.Has(2)) {
    Require(operation.InputType(2) == DataType::Int32, "an int16 input needs an int32 bias, but it is ",
            operation.InputType(2));
  }
  operation.Output().info.type = DataType::Int32;
}

const LayerDefinition kQuantizeLayer = {.inputs = "input, scale?, zeroPoint?",
                                        .inferTypes = InferQuantizeTypes,
                                        .inferShapes = InferShapes,
                                        .compute = Quantize};
const LayerDefinition kDequantizeLayer = {.inputs = "input, scale?, zeroPoint?",
                                          .inferTypes = InferDequantizeTypes,
                                          .inferShapes = InferShapes,
                                          .compute = Dequantize};

}  // namespace weft
