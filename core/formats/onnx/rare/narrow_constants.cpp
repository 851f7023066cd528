#include "formats/onnx/rare/narrow_constants.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/float16.h"
#include "formats/onnx/scope.h"
#include "formats/onnx/tensors.h"
#include "graph/operation.h"
#include "layers/product_weights.h"

namespace weft::onnx {
namespace {

using enum DataType;

/// One code for each element.
Tensor ReadCodes(const Model& model, Message message, const NarrowFloat& format, const Shape& shape) {
  // Outside raw data, floats of 6 bits are not packed.
  if (const Ints codes = message.GetInts(tensor_field::Int32s); format.bits == 6 && !codes.empty()) {
    if (std::ssize(codes) != Volume(shape)) FailAsDamaged("a tensor's data doesn't fit the shape ", shape);
    return MakeTensor({.shape = {std::ssize(codes)}, .type = Uint8}, codes);
  }
  Tensor stored = ReadStoredTensor(message, *model.files);
  if (format.bits >= 8) return stored;
  Tensor codes = Tensor::Zeros({.shape = shape, .type = Uint8});
  const uint8_t* next = stored.Elements<const uint8_t>().data();
  unsigned pending = 0;
  int pendingBits = 0;
  for (uint8_t& code : codes.Elements<uint8_t>()) {
    for (; pendingBits < format.bits; pendingBits += 8) pending |= unsigned{*next++} << pendingBits;
    code = static_cast<uint8_t>(pending & ((1U << format.bits) - 1));
    pending >>= format.bits;
    pendingBits -= format.bits;
  }
  return codes;
}

/// The exponent, closest to 0, of a power of 2 that makes each of these numbers a float16.
std::optional<int> FindShiftToFloat16(const Reals& values) {
  constexpr int kLowestBit = -24;
  constexpr int kHighestBit = 15;
  // Further than this, the scale or a product could leave the range of float32.
  constexpr int kLongestShift = 64;
  int least = -kLongestShift;
  int most = kLongestShift;
  for (const double value : values) {
    if (value == 0 || !std::isfinite(value)) continue;
    const int high = std::ilogb(value);
    const auto digits = static_cast<unsigned>(std::ldexp(std::abs(value), kHighestBit - high));
    least = std::max(least, kLowestBit - (high - kHighestBit + std::countr_zero(digits)));
    most = std::min(most, kHighestBit - high);
  }
  return least <= most ? std::optional(std::clamp(0, least, most)) : std::nullopt;
}

template <class Code>
WidenedTensor Widen(std::span<const Code> codes, const NarrowFloat& format, const Shape& shape) {
  if (!IsWorthKeepingNarrow(shape)) {
    Reals values;
    for (const Code code : codes) values.push_back(format.ValueOf(code));
    return {MakeTensor({.shape = shape}, values)};
  }
  // What each code stands for, or 0 if none uses it.
  Reals values(size_t{1} << (8 * sizeof(Code)));
  for (const Code code : codes) values[code] = 1;
  for (size_t code = 0; code < values.size(); ++code)
    values[code] = values[code] != 0 ? format.ValueOf(static_cast<int64_t>(code)) : 0;
  const auto lookUp = [&](DataType type, const auto& convert) {
    std::vector<decltype(convert(0.0))> table;
    for (const double value : values) table.push_back(convert(value));
    Tensor tensor = Tensor::Zeros({.shape = shape, .type = type});
    auto* next = tensor.Elements<decltype(convert(0.0))>().data();
    for (const Code code : codes) *next++ = table[code];
    return tensor;
  };
  const std::optional<int> shift = FindShiftToFloat16(values);
  if (!shift) return {lookUp(Float32, [](double value) { return static_cast<float>(value); })};
  return {lookUp(Float16, [&](double value) { return DoubleToFloat16(std::ldexp(value, *shift)); }),
          std::ldexp(1, -*shift)};
}

/// A matrix of float16 constants as float32, and a matrix that broadcasts to it.
struct ScaledMatrix {
  Value elements = nullptr;
  Value scale = nullptr;
};

bool IsWidenedConstant(Value value) {
  const Layer& layer = value->GetLayer();
  return layer.GetDescriptor() == CastDescriptor{Float32} && TypeOf(layer.GetSource(0)) == Float16 &&
         layer.GetSource(0)->GetLayer().GetType() == LayerType::Constant;
}

ScaledMatrix FindScaledMatrix(const Composer& c, Value matrix) {
  // Exporters put no more than this between the weights and their product.
  constexpr int kMostLayers = 6;
  bool isTurned = false;
  for (int i = 0; i < kMostLayers && matrix->GetTensorInfo().shape.size() == 2; ++i) {
    const Layer& layer = matrix->GetLayer();
    const Descriptor& descriptor = layer.GetDescriptor();
    if (descriptor == ElementwiseBinaryDescriptor{BinaryOperation::Mul} && IsWidenedConstant(layer.GetSource(0))) {
      Value elements = layer.GetSource(0);
      Value scale = layer.GetSource(1);
      if (!scale->GetTensorInfo().IsFixed() || elements->GetTensorInfo().shape != matrix->GetTensorInfo().shape) break;
      while (RankOf(scale) < 2) scale = c.Unsqueeze(scale, 0);
      return isTurned ? ScaledMatrix{c.Transpose(elements, {1, 0}), c.Transpose(scale, {1, 0})}
                      : ScaledMatrix{elements, scale};
    }
    const bool turns = descriptor == TransposeDescriptor{{1, 0}} || descriptor == TransposeDescriptor{};
    if (!turns && descriptor != UnsqueezeDescriptor{} && descriptor != CastDescriptor{Float16}) break;
    isTurned = isTurned != turns;
    matrix = layer.GetSource(0);
  }
  return {};
}

Value ScaleAfterGather(Node& node) {
  const ScaledMatrix table = FindScaledMatrix(node, node.Input());
  if (table.elements == nullptr || node.GetInt("axis", 0) != 0 || SizeAt(table.scale, 1) != 1) return nullptr;
  Value scale =
      SizeAt(table.scale, 0) == 1 ? node.Reshape(table.scale, Shape()) : node.Gather(table.scale, node.Input(1));
  return node.Cast(node.Times(node.Gather(table.elements, node.Input(1)), scale), TypeOf(node.Input()));
}

Value ScaleAfterProduct(Node& node, const Lowering& lowering) {
  const ScaledMatrix weights = FindScaledMatrix(node, node.Input(1));
  const bool isGemm = lowering.name == "Gemm";
  const DataType type = TypeOf(node.Input());
  if (weights.elements == nullptr || type != TypeOf(node.Input(1))) return nullptr;
  if (SizeAt(weights.scale, isGemm && node.GetFlag("transB") ? 1 : 0) != 1) return nullptr;
  Value bias = isGemm && node.GetReal("beta", 1) != 0 ? node.NonEmptyInput(2) : nullptr;
  node.inputs = {node.Cast(node.Input(), Float32), weights.elements};
  Value result = node.Times(lowering.lower(node), node.Reshape(weights.scale, Shape{-1}));
  if (bias != nullptr) result = node.Plus(result, node.Times(node.Cast(bias, Float32), node.GetReal("beta", 1)));
  return node.Cast(result, type);
}

}  // namespace

WidenedTensor WidenedTensor::Read(Model& model, Message tensor) {
  const NarrowFloat& format = *NarrowFloat::Of(tensor.GetInt(tensor_field::Type));
  const TensorInfo info{.shape = tensor.GetInts(tensor_field::Dims)};
  if (!info.IsFixed()) FailAsDamaged("a tensor has the shape ", info.shape);
  CheckLimits(info);
  const Tensor codes = ReadCodes(model, tensor, format, info.shape);
  WidenedTensor result = format.bits > 8 ? Widen(codes.Elements<const uint16_t>(), format, info.shape)
                                         : Widen(codes.Elements<const uint8_t>(), format, info.shape);
  model.expansion.ChargeBytes(result.elements.info.ByteCount());
  return result;
}

Value WidenedTensor::AddTo(const Composer& c) const {
  Value floats = c.Cast(c.Constant(elements), Float32);
  return scale == 1 ? floats : c.Times(floats, scale);
}

Value RoundWeights(const Node& node, const NarrowFloat& format, bool saturates, Value divisor, int64_t axis) {
  const Tensor& weights = node.Input()->known;
  const Shape& shape = weights.info.shape;
  const bool isHalf = weights.info.type == Float16;
  if (!weights.HasMemory() || !IsWorthKeepingNarrow(shape) || (!isHalf && weights.info.type != Float32) ||
      format.fractionBits == 0 || (divisor != nullptr && !divisor->known.HasMemory()))
    return nullptr;
  const Reals divisors = divisor != nullptr ? Read<double>(divisor->known) : Reals{1};
  if (divisors.size() != 1 && divisor->known.info.shape != Shape{SizeAt(node.Input(), axis)}) return nullptr;
  const auto run =
      static_cast<size_t>(divisors.size() == 1 ? Volume(shape) : Volume(shape, ResolveAxis(axis, shape.size()) + 1));
  std::vector<uint16_t> codes(weights.info.ElementCount());
  const auto* halves = reinterpret_cast<const uint16_t*>(weights.Data());
  const auto* floats = reinterpret_cast<const float*>(weights.Data());
  for (size_t start = 0; start < codes.size(); start += run) {
    const auto scale = static_cast<float>(divisors[start / run % divisors.size()]);
    for (size_t i = start; i < start + run; ++i)
      codes[i] = format.CodeOf((isHalf ? Float16ToFloat(halves[i]) : floats[i]) / scale, saturates);
  }
  const WidenedTensor rounded = Widen<uint16_t>(codes, format, shape);
  node.GetScope().GetModel().expansion.ChargeBytes(rounded.elements.info.ByteCount());
  return rounded.AddTo(node);
}

Value ScaleAfterwards(Node& node, const Lowering& lowering) {
  if (lowering.name == "Gather") return ScaleAfterGather(node);
  return lowering.name == "MatMul" || lowering.name == "Gemm" ? ScaleAfterProduct(node, lowering) : nullptr;
}

}  // namespace weft::onnx
