#include "optimizer/quantized/quantized.h"

#include <algorithm>

#include "layers/resize.h"
#include "layers/window.h"

namespace weft {

std::optional<Dequantized> Dequantized::Of(const OutputSlot* tensor) {
  if (tensor == nullptr || MadeBy<DequantizeDescriptor>(tensor) == nullptr || !HasRanks(tensor->GetLayer())) return {};
  return Dequantized{OperandOf(tensor, 0), OperandOf(tensor, 1), OperandOf(tensor, 2)};
}

bool Dequantized::IsPerTensor() const {
  return (scale == nullptr || Volume(ShapeOf(scale)) == 1) && (zeroPoint == nullptr || Volume(ShapeOf(zeroPoint)) == 1);
}

std::optional<double> Dequantized::ConstantScale() const { return scale != nullptr ? ScalarOf(scale) : 1; }

IntegerBounds Dequantized::BoundsOfDifference(IntegerBounds bounds) const {
  const IntegerBounds zero = zeroPoint != nullptr ? FindBounds(zeroPoint) : IntegerBounds{0, 0};
  return {bounds.min - zero.max, bounds.max - zero.min};
}

Value Dequantized::Build(const Builder& builder) const {
  return builder.Add(DequantizeDescriptor{}, {integers, scale, zeroPoint});
}

Value Dequantized::WholeNumbers(const Builder& builder) const {
  return Dequantized{integers, nullptr, zeroPoint}.Build(builder);
}

bool HasQuantization(const Network& network) {
  return std::ranges::any_of(network.GetLayers(), [](const Layer* layer) { return ChangesRepresentation(*layer); });
}

bool HasSmallGroups(const Layer& convolution) {
  const int64_t groups = convolution.GetDescriptor().As<ConvolutionDescriptor>().groups;
  const Shape& filter = ShapeOf(convolution.GetSource(1));
  return groups > 1 && (filter.back() < 8 || filter.front() / groups < 8);
}

bool OnlyMovesElements(const Layer& layer) {
  using enum LayerType;
  constexpr LayerType kMovers[] = {Gather, Permute, Slice, Split, Transpose};
  const auto* pad = layer.GetDescriptor().If<PadDescriptor>();
  return IsView(layer) || std::ranges::count(kMovers, layer.GetType()) > 0 ||
         (pad != nullptr && pad->mode != PadMode::Constant);
}

bool OnlyPicksElements(const Layer& layer) {
  if (const auto* resize = layer.GetDescriptor().If<ResizeDescriptor>()) return OnlyCopies(*resize);
  const auto* pooling = layer.GetDescriptor().If<PoolingDescriptor>();
  // The maximum of nothing but padding is no element.
  const auto alwaysMeetsInput = [](const WindowAxis& axis) {
    return axis.input > 0 && axis.dilation == 1 && axis.before < axis.kernel &&
           axis.Position(axis.output - 1, 0) < axis.input;
  };
  return pooling != nullptr && pooling->function == PoolingFunction::Max && HasRanks(layer) &&
         std::ranges::all_of(WindowOf(Operation(layer)), alwaysMeetsInput);
}

Value FindUnchanged(const Layer& quantize, const OutputSlot* input) {
  const std::optional<Dequantized> before = Dequantized::Of(input);
  const Dequantized after{&quantize.GetOutputSlot(), quantize.GetSource(1), quantize.GetSource(2)};
  if (!before || TypeOf(before->integers) != TypeOf(after.integers)) return nullptr;
  const std::optional<double> scale = after.ConstantScale();
  const std::optional<double> zeroPoint = UniformZeroPoint(after.zeroPoint);
  // With a scale at the ends of float32's range, the way there and back could lose steps.
  if (!scale || *scale < 0x1p-100 || *scale > 0x1p100 || scale != before->ConstantScale()) return nullptr;
  if (!zeroPoint || zeroPoint != UniformZeroPoint(before->zeroPoint)) return nullptr;
  const IntegerBounds bounds = BoundsOf(quantize.GetDescriptor().As<QuantizeDescriptor>());
  return bounds.Contains(FindBounds(before->integers)) ? before->integers : nullptr;
}

IntegerBounds FindBounds(const OutputSlot* integers) {
  // Keeps a long chain of moves from taking quadratic time.
  constexpr int kMaxSteps = 256;
  const IntegerBounds whole = BoundsOf(TypeOf(integers));
  IntegerBounds found{whole.max, whole.min};
  const auto include = [&](IntegerBounds more) {
    found = {std::min(found.min, more.min), std::max(found.max, more.max)};
  };
  std::vector<const OutputSlot*> pending = {integers};
  for (int steps = 0; !pending.empty(); ++steps) {
    const Layer& layer = pending.back()->GetLayer();
    pending.pop_back();
    const bool padsZeros = FillsWithZeros(layer);
    if (steps == kMaxSteps) return whole;
    if (const auto* quantize = layer.GetDescriptor().If<QuantizeDescriptor>()) {
      include(BoundsOf(*quantize));
    } else if (layer.GetType() == LayerType::Concat) {
      for (const Producer part : SourcesOf(layer)) pending.push_back(part.slot);
    } else if (OnlyMovesElements(layer) || OnlyPicksElements(layer) || padsZeros) {
      if (padsZeros) include({0, 0});
      pending.push_back(layer.GetSource(0));
    } else if (const Tensor* constant = ConstantOf(&layer.GetOutputSlot())) {
      if (Volume(constant->info.shape) > 0) include(BoundsOf(*constant));
    } else {
      return whole;
    }
  }
  return found.min <= found.max ? found : whole;
}

bool VariesOnlyAlong(const OutputSlot* scale, size_t rank, size_t axis) {
  for (size_t i = 0; scale != nullptr && i < RankOf(scale); ++i) {
    if (ShapeOf(scale)[i] != 1 && i + rank - RankOf(scale) != axis) return false;
  }
  return true;
}

Value MultiplyScales(const Builder& builder, Value a, Value b) {
  if (a == nullptr || b == nullptr) return a != nullptr ? a : b;
  return AddFolded(builder, ElementwiseBinaryDescriptor{BinaryOperation::Mul}, {a, b});
}

}  // namespace weft
