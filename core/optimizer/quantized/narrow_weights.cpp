// Large float16 and 8-bit weights stay so. The layer that widens them is left in the graph, unfolded, so that other
// passes need not know of narrow weights. Once those have run, each product takes that layer's work over.
#include "optimizer/quantized/narrow_weights.h"

#include <algorithm>

#include "base/float16.h"
#include "layers/product_weights.h"
#include "optimizer/passes.h"
#include "optimizer/quantized/quantized.h"
#include "optimizer/support/permuting.h"

namespace weft {
namespace {

using enum DataType;

/// A Cast of float16, a Dequantize of bytes, or bytes less their zero point as int16. The parameters may be null.
struct Widening {
  Value narrow;
  Value scale = nullptr;
  Value zeroPoint = nullptr;
  DataType result = Float32;

  static std::optional<Widening> Of(const OutputSlot* wide) {
    if (Value halves = NarrowFormOf(wide)) return Widening{halves};
    const auto* quantize = MadeBy<QuantizeDescriptor>(wide);
    const std::optional<Dequantized> parts = Dequantized::Of(quantize != nullptr ? OperandOf(wide) : wide);
    if (!parts || !IsByte(TypeOf(parts->integers))) return {};
    if (parts->zeroPoint != nullptr && TypeOf(parts->zeroPoint) != TypeOf(parts->integers)) return {};
    if (quantize == nullptr) return Widening{parts->integers, parts->scale, parts->zeroPoint};
    const bool centers = quantize->type == Int16 && parts->scale == nullptr && OperandOf(wide, 1) == nullptr &&
                         OperandOf(wide, 2) == nullptr &&
                         BoundsOf(*quantize).Contains(parts->BoundsOfDifference(BoundsOf(TypeOf(parts->integers))));
    return centers ? std::optional(Widening{parts->integers, nullptr, parts->zeroPoint, Int16}) : std::nullopt;
  }

  Value Build(const Builder& builder, bool folds = false) const {
    const auto add = [&](const Descriptor& descriptor, const Producers& inputs) {
      return folds ? AddFolded(builder, descriptor, inputs) : builder.Add(descriptor, inputs);
    };
    if (TypeOf(narrow) == Float16) return add(CastDescriptor{}, {narrow});
    Value floats = add(DequantizeDescriptor{}, {narrow, scale, zeroPoint});
    return result == Int16 ? add(QuantizeDescriptor{Int16, -UINT8_MAX, UINT8_MAX}, {floats}) : floats;
  }

  /// The same widening of other elements, which a layer has moved there from these.
  Widening Moved(const Builder& builder, const Layer& layer, Value elements) const {
    return {elements, MoveParameter(builder, layer, scale), MoveParameter(builder, layer, zeroPoint), result};
  }
};

bool IsLargeConstant(const OutputSlot* slot) {
  return ConstantOf(slot) != nullptr && IsWorthKeepingNarrow(ShapeOf(slot));
}

bool CanTakeOver(const Layer& product, const Widening& widening) {
  if (!IsProduct(product) || product.GetNumInputSlots() <= kWeightScale || !HasRanks(product)) return false;
  if (!IsLargeConstant(widening.narrow)) return false;
  const Shape& shape = ShapeOf(widening.narrow);
  const auto* flags = product.GetDescriptor().If<MatMulDescriptor>();
  if (flags != nullptr && (flags->transposeA || shape.size() != 2)) return false;
  const auto* convolution = product.GetDescriptor().If<ConvolutionDescriptor>();
  if (convolution != nullptr && (convolution->groups > 1 || shape.size() > 5)) return false;
  return std::ranges::all_of(std::array{widening.scale, widening.zeroPoint}, [&](Value parameter) {
    return parameter == nullptr ||
           (ConstantOf(parameter) != nullptr && VariesOnlyAlong(parameter, shape.size(), OutputAxisOfWeights(product)));
  });
}

bool AllReadersTakeOver(const OutputSlot& wide) {
  const std::optional<Widening> widening = Widening::Of(&wide);
  return widening && std::ranges::all_of(wide.GetConnections(), [&](const InputSlot* input) {
           const Layer& reader = input->GetLayer();
           if (reader.GetType() == LayerType::Quantize && input->GetIndex() == 0 && widening->result == Float32)
             return AllReadersTakeOver(reader.GetOutputSlot());
           return input->GetIndex() == 1 && CanTakeOver(reader, *widening);
         });
}

/// Turns a product's own narrow weights into layers that widen them, which is the form that the passes know.
void SpellOutWidening(const Builder& builder, Layer& layer) {
  const Widening widening{layer.GetSource(1), layer.GetSource(kWeightScale), layer.GetSource(kWeightZeroPoint),
                          IsFloat(TypeOf(layer.GetSource(0))) ? Float32 : Int16};
  Reconnect(layer.GetInputSlot(1), widening.Build(builder));
  for (const size_t input : {kWeightScale, kWeightZeroPoint}) Reconnect(layer.GetInputSlot(input), nullptr);
}

/// The constant matrix that a Transpose turns, or null.
Value UnturnedOf(Value matrix) {
  if (!IsTranspose(matrix->GetLayer()) || RankOf(matrix) != 2 || Transposed::Of(matrix).IsIdentity()) return nullptr;
  const std::optional<Widening> widening = Widening::Of(OperandOf(matrix));
  return IsLargeConstant(widening ? widening->narrow : OperandOf(matrix)) ? OperandOf(matrix) : nullptr;
}

/// Folding the Transpose would copy the weights, which may be a table of embeddings too, or be those of another branch.
Value AbsorbTranspose(const Builder& builder, Layer& layer) {
  const auto* flags = layer.GetDescriptor().If<MatMulDescriptor>();
  if (flags == nullptr) return nullptr;
  Value turned = layer.GetSource(1);
  Value weights = UnturnedOf(turned);
  if (const std::optional<Widening> widening = Widening::Of(turned); widening && UnturnedOf(widening->narrow))
    weights = widening->Moved(builder, widening->narrow->GetLayer(), OperandOf(widening->narrow)).Build(builder);
  if (weights == nullptr) return nullptr;
  layer.SetDescriptor(MatMulDescriptor{flags->transposeA, !flags->transposeB});
  Reconnect(layer.GetInputSlot(1), weights);
  Retire(turned->GetLayer(), layer);
  return nullptr;
}

/// Moves or picks the narrow elements, and widens them after that. KeepIntegers does the same for a Dequantize.
Value WidenLater(const Builder& builder, Layer& layer) {
  const bool gathers = layer.GetType() == LayerType::Gather;
  if (!gathers && !IsTranspose(layer) && !IsView(layer)) return nullptr;
  const std::optional<Widening> widening = Widening::Of(layer.GetSource(0));
  if (!widening || MadeBy<DequantizeDescriptor>(layer.GetSource(0)) != nullptr || !IsLargeConstant(widening->narrow))
    return nullptr;
  if (!IsTranspose(layer) && !Dequantized{.zeroPoint = widening->zeroPoint}.IsPerTensor()) return nullptr;
  Producers inputs = SourcesOf(layer);
  inputs[0] = widening->narrow;
  return widening->Moved(builder, layer, AddFolded(builder, layer.GetDescriptor(), inputs)).Build(builder);
}

Value TakeOverWidening(const Builder& builder, Layer& layer) {
  if (!IsProduct(layer)) return nullptr;
  Value wide = layer.GetSource(1);
  const std::optional<Widening> widening = Widening::Of(wide);
  if (!widening || !IsLargeConstant(widening->narrow)) return nullptr;
  const Tensor& narrow = widening->narrow->known;
  if (CanTakeOver(layer, *widening) && (narrow.info.type != Float16 || AreFinite(narrow.Elements<const uint16_t>()))) {
    // With neither, bytes would not say what they stand for.
    const bool isBare = IsByte(narrow.info.type) && widening->scale == nullptr && widening->zeroPoint == nullptr;
    Reconnect(layer.GetInputSlot(kWeightScale), widening->scale);
    Reconnect(layer.GetInputSlot(kWeightZeroPoint), isBare ? builder.Scalar(0, narrow.info.type) : widening->zeroPoint);
    Reconnect(layer.GetInputSlot(1), widening->narrow);
  } else {
    Reconnect(layer.GetInputSlot(1), widening->Build(builder, /*folds=*/true));
  }
  Retire(wide->GetLayer(), layer);
  return nullptr;
}

}  // namespace

bool WidensNarrowWeights(const Layer& layer) {
  return layer.GetNumOutputSlots() == 1 && AllReadersTakeOver(layer.GetOutputSlot());
}

void ExposeNarrowWeights(Network& network) {
  for (Layer* layer : network.GetLayers()) {
    if (IsProduct(*layer) && HasNarrowWeights(Operation(*layer))) SpellOutWidening(Builder(network, *layer), *layer);
  }
  for (const Rule rule : {AbsorbTranspose, WidenLater}) RewriteLayers(network, rule);
}

void TakeOverNarrowWeights(Network& network) { RewriteLayers(network, TakeOverWidening); }

}  // namespace weft
