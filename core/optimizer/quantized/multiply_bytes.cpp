// Some hosts multiply four bytes in the time that two int16 take. A byte is the int16 plus a zero point, which adds the
// zero point times the sum of the weights to each result: the bias takes that out again.
#include <algorithm>

#include "layers/pad.h"
#include "layers/product_weights.h"
#include "layers/window.h"
#include "optimizer/passes.h"
#include "optimizer/quantized/quantized.h"
#include "optimizer/support/pattern.h"
#include "optimizer/support/permuting.h"

namespace weft {
namespace {

using enum BinaryOperation;

/// The bytes that were widened to make a tensor of int16, if any.
std::optional<Dequantized> FindWidenedBytes(Value halves, DataType type) {
  const auto* quantize = MadeBy<QuantizeDescriptor>(halves);
  if (quantize == nullptr || OperandOf(halves, 1) != nullptr || OperandOf(halves, 2) != nullptr) return {};
  const std::optional<Dequantized> bytes = Dequantized::Of(OperandOf(halves));
  if (!bytes || TypeOf(bytes->integers) != type || bytes->scale != nullptr || !bytes->IsPerTensor()) return {};
  if (bytes->zeroPoint != nullptr && TypeOf(bytes->zeroPoint) != type) return {};
  return BoundsOf(*quantize).Contains(bytes->BoundsOfDifference(FindBounds(bytes->integers))) ? bytes : std::nullopt;
}

/// For the clamp that Center gives a zero point which is found in each run.
std::optional<Dequantized> QuantizeByLateZeroPoint(const Builder& builder, const Layer& quantize, DataType type) {
  const Pattern low = Pattern::Variable(1, Is<Sub>);
  const Pattern raised(Is<Maximum>, {Pattern::Variable(0), low});
  const auto match = Pattern(Is<Minimum>, {raised, low + UINT8_MAX}).FindAt(quantize.GetSource(0));
  if (!match || quantize.GetSource(1) != nullptr || quantize.GetSource(2) != nullptr) return {};
  const auto [steps, least, unusedA, unusedB] = match->variables;
  const std::optional<Dequantized> zero = Dequantized::Of(OperandOf(least, 1));
  if (!zero || RankOf(least) > 0 || zero->scale != nullptr || zero->zeroPoint != nullptr) return {};
  // A zero point that was itself quantized may have become int16.
  const std::optional<double> min = ScalarOf(OperandOf(least));
  if ((min != 0 && min != INT8_MIN) || !IntegerBounds{*min, *min + UINT8_MAX}.Contains(FindBounds(zero->integers)) ||
      !BoundsOf(quantize.GetDescriptor().As<QuantizeDescriptor>()).Contains({-UINT8_MAX, UINT8_MAX})) {
    return {};
  }
  Value zeroPoint = zero->integers;
  if (TypeOf(zeroPoint) != type || min != BoundsOf(type).min)
    zeroPoint = builder.Add(QuantizeDescriptor{type}, {builder.Binary(Sub, builder.Scalar(BoundsOf(type).min), least)});
  return Dequantized{builder.Add(QuantizeDescriptor{type}, {steps, nullptr, zeroPoint}), nullptr, zeroPoint};
}

/// With the zero point that is nearest to 0, since padding and the bias are then simplest.
std::optional<Dequantized> QuantizeByBounds(const Builder& builder, IntegerBounds bounds, Value input, Value scale,
                                            DataType type) {
  const IntegerBounds whole = BoundsOf(type);
  if (bounds.max - bounds.min > UINT8_MAX) return {};
  const double zero = std::clamp(0.0, whole.min - bounds.min, whole.max - bounds.max);
  if (!whole.Contains({zero, zero})) return {};
  Value zeroPoint = zero != 0 ? builder.Scalar(zero, type) : nullptr;
  const QuantizeDescriptor quantize{type, bounds.min + zero, bounds.max + zero};
  return Dequantized{builder.Add(quantize, {input, scale, zeroPoint}), nullptr, zeroPoint};
}

/// Makes all that read a Quantize's int16 read the bytes that stand for them, so that its input keeps one reader.
void ReadBytesInstead(const Builder& builder, Layer& quantize, const Dequantized& bytes) {
  RecordSameValues(quantize.GetOutputSlot(), bytes.integers, /*isConverted=*/true);
  Reconnect(quantize.GetInputSlot(0), bytes.Build(builder));
  Reconnect(quantize.GetInputSlot(1), nullptr);
  for (const InputSlot* input : std::vector(quantize.GetOutputSlot().GetConnections())) {
    Layer& reader = input->GetLayer();
    if (reader.GetType() != LayerType::Dequantize || reader.GetSource(2) != nullptr) continue;
    Reconnect(reader.GetInputSlot(0), bytes.integers);
    Reconnect(reader.GetInputSlot(2), bytes.zeroPoint);
  }
}

std::optional<Dequantized> NarrowToBytes(Network& network, Value halves, DataType type) {
  if (std::optional<Dequantized> bytes = FindWidenedBytes(halves, type)) return bytes;
  Layer& producer = halves->GetLayer();
  const Builder builder(network, producer);
  const bool movesQuantized =
      (IsTranspose(producer) || IsView(producer)) && MadeBy<QuantizeDescriptor>(OperandOf(halves));
  if (movesQuantized) {
    Producers inputs = SourcesOf(producer);
    std::optional<Dequantized> bytes = NarrowToBytes(network, inputs[0].slot, type);
    if (!bytes) return {};
    inputs[0] = bytes->integers;
    bytes->integers = builder.Add(producer.GetDescriptor(), inputs);
    RecordSameValues(*halves, bytes->integers, /*isConverted=*/true);
    return bytes;
  }
  if (producer.GetType() != LayerType::Quantize || producer.GetSource(2) != nullptr)
    return QuantizeByBounds(builder, FindBounds(halves), Dequantized{halves}.Build(builder), nullptr, type);

  std::optional<Dequantized> bytes = QuantizeByLateZeroPoint(builder, producer, type);
  if (!bytes) bytes = QuantizeByBounds(builder, FindBounds(halves), producer.GetSource(0), producer.GetSource(1), type);
  if (bytes) ReadBytesInstead(builder, producer, *bytes);
  return bytes;
}

/// Whole models' weights pass through here, so it does without the reference kernels.
template <class Weight>
void SubtractWeights(std::span<const Weight> weights, std::span<int32_t> sums, bool areColumnsNeighbours) {
  constexpr size_t kCount = 4;
  using Few [[gnu::aligned(1), gnu::may_alias]] = Weight __attribute__((vector_size(kCount * sizeof(Weight))));
  using Sums [[gnu::aligned(1), gnu::may_alias]] = uint32_t __attribute__((vector_size(kCount * sizeof(int32_t))));
  const size_t length = areColumnsNeighbours ? sums.size() : weights.size() / sums.size();
  auto* results = reinterpret_cast<uint32_t*>(sums.data());
  for (size_t row = 0; row * length < weights.size(); ++row) {
    const Weight* from = &weights[row * length];
    Sums along{};
    size_t i = 0;
    for (; i + kCount <= length; i += kCount) {
      const Sums few = __builtin_convertvector(*reinterpret_cast<const Few*>(from + i), Sums);
      if (areColumnsNeighbours) *reinterpret_cast<Sums*>(results + i) -= few;
      along += few;
    }
    for (; i < length; ++i) results[areColumnsNeighbours ? i : row] -= static_cast<uint32_t>(from[i]);
    if (!areColumnsNeighbours) results[row] -= along[0] + along[1] + along[2] + along[3];
  }
}

Value BiasLessZeroPoint(const Builder& builder, const Layer& product, Value zeroPoint) {
  Value bias = product.GetSource(2);
  if (zeroPoint == nullptr && bias != nullptr) return bias;
  const Tensor sums = Tensor::Zeros({.shape = {ShapeOf(&product.GetOutputSlot()).back()}, .type = DataType::Int32});
  if (zeroPoint == nullptr) return builder.Constant(sums);

  const Tensor& weights = product.GetSource(1)->known;
  const auto* flags = product.GetDescriptor().If<MatMulDescriptor>();
  const bool areColumnsNeighbours = flags != nullptr && !flags->transposeB;
  if (Value ofWeights = product.GetSource(kWeightZeroPoint)) {
    Ints zeros = Read<int64_t>(ofWeights->known);
    zeros.resize(sums.info.ElementCount(), zeros.front());
    for (int64_t& zero : zeros) zero *= Volume(weights.info.shape) / std::ssize(zeros);
    Write(sums, zeros);
  }
  if (weights.info.type == DataType::Int8) {
    SubtractWeights(weights.Elements<const int8_t>(), sums.Elements<int32_t>(), areColumnsNeighbours);
  } else if (weights.info.type == DataType::Uint8) {
    SubtractWeights(weights.Elements<const uint8_t>(), sums.Elements<int32_t>(), areColumnsNeighbours);
  } else {
    SubtractWeights(weights.Elements<const int16_t>(), sums.Elements<int32_t>(), areColumnsNeighbours);
  }
  if (RankOf(zeroPoint) > 0) zeroPoint = AddFolded(builder, ReshapeDescriptor{}, {zeroPoint});
  Value wide = AddFolded(builder, CastDescriptor{DataType::Int32}, {zeroPoint});
  Value excess = AddFolded(builder, ElementwiseBinaryDescriptor{Mul}, {builder.Constant(sums), wide});
  return bias != nullptr ? AddFolded(builder, ElementwiseBinaryDescriptor{Add}, {bias, excess}) : excess;
}

/// What a convolution pads with zeros, as a Pad. Nothing if that depends on open sizes.
std::optional<PadDescriptor> PaddingOf(const Layer& convolution) {
  const bool isExplicit = convolution.GetDescriptor().As<ConvolutionDescriptor>().padding == Padding::Explicit;
  PadDescriptor pad;
  for (const WindowAxis& axis : WindowOf(Operation(convolution))) {
    if (!isExplicit && axis.input == kOpen && axis.kernel > 1) return {};
    pad.before.push_back(axis.before);
    pad.after.push_back(axis.after);
    pad.axes.push_back(std::ssize(pad.axes) + 1);
  }
  return pad;
}

/// Null if that can't be done.
Value PadWithZeroPoint(const Builder& builder, PadDescriptor pad, const Dequantized& bytes) {
  if (const std::optional<double> zero = UniformZeroPoint(bytes.zeroPoint)) {
    pad.value = *zero;
    return builder.Add(pad, {bytes.integers});
  }
  if (const Transposed moved = Transposed::Of(bytes.integers); moved.source != bytes.integers) {
    for (int64_t& axis : pad.axes) axis = moved.permutation[static_cast<size_t>(axis)];
    Value padded = PadWithZeroPoint(builder, pad, {moved.source, nullptr, bytes.zeroPoint});
    return padded != nullptr ? Transposed{padded, moved.permutation}.Build(builder) : nullptr;
  }
  // One that is found in each run is what zeros are quantized to.
  const Layer& quantize = bytes.integers->GetLayer();
  if (quantize.GetDescriptor() != QuantizeDescriptor{TypeOf(bytes.integers)} || quantize.GetSource(1) != nullptr ||
      quantize.GetSource(2) != bytes.zeroPoint) {
    return nullptr;
  }
  return builder.Add(quantize.GetDescriptor(), {builder.Add(pad, {quantize.GetSource(0)}), nullptr, bytes.zeroPoint});
}

bool WouldGain(const Layer& layer) {
  if (!IsProduct(layer) || Is<LayerType::TransposeConvolution>(layer) || !HasRanks(layer)) return false;
  const Tensor* weights = ConstantOf(layer.GetSource(1));
  if (TypeOf(layer.GetSource(0)) != DataType::Int16 || weights == nullptr) return false;
  const Shape& shape = weights->info.shape;
  const auto* flags = layer.GetDescriptor().If<MatMulDescriptor>();
  if (Is<LayerType::Convolution>(layer) ? HasSmallGroups(layer) : shape.size() != 2) return false;
  // Two channels take one step either way.
  const int64_t depth = flags != nullptr && !flags->transposeB ? shape.front() : shape.back();
  return depth > 2 && Volume(shape) > 0 && (IsByte(weights->info.type) || FindOffsetIntoInt8(*weights));
}

void MultiplyBytesIn(Network& network, Layer& product, DataType type) {
  const auto* convolution = product.GetDescriptor().If<ConvolutionDescriptor>();
  std::optional<PadDescriptor> pad = convolution != nullptr ? PaddingOf(product) : PadDescriptor{};
  const auto isZero = [](int64_t amount) { return amount == 0; };
  const bool pads = !pad || !std::ranges::all_of(pad->before, isZero) || !std::ranges::all_of(pad->after, isZero);

  Value halves = product.GetSource(0);
  const IntegerBounds bounds = FindBounds(halves);
  const bool needsZeroPoint = !BoundsOf(type).Contains(bounds);
  // Padding must hold the zero point, which can be put only in known places.
  if (pads && needsZeroPoint && !pad) return;
  std::optional<Dequantized> bytes = NarrowToBytes(network, halves, type);
  if (!bytes) return;

  const Builder builder(network, product);
  const std::optional<double> zero = UniformZeroPoint(bytes->zeroPoint);
  if (pads && zero != 0) {
    bytes->integers = pad ? PadWithZeroPoint(builder, *pad, *bytes) : nullptr;
    if (bytes->integers == nullptr) return;
    product.SetDescriptor(ConvolutionDescriptor{
        .strides = convolution->strides, .dilations = convolution->dilations, .groups = convolution->groups});
  }
  Reconnect(product.GetInputSlot(2), BiasLessZeroPoint(builder, product, zero == 0 ? nullptr : bytes->zeroPoint));
  Reconnect(product.GetInputSlot(0), bytes->integers);
}

}  // namespace

void MultiplyBytes(Network& network, DataType type) {
  if (!HasQuantization(network)) return;
  for (Layer* layer : network.GetLayers()) {
    if (WouldGain(*layer)) MultiplyBytesIn(network, *layer, type);
  }
  network.Sort();
  RemoveDeadLayers(network);
  MergeDuplicates(network);
  RemoveDeadLayers(network);
}

}  // namespace weft
