#include "optimizer/passes.h"
#include "optimizer/support/pattern.h"

namespace weft {
namespace {

/// The tensor of which this is the first or second half along the last axis, or null.
Value WholeOf(Value half, bool isSecond) {
  const auto* slice = MadeBy<SliceDescriptor>(half);
  if (slice == nullptr || !HasFixedFields(half->GetLayer()) || !HasRanks(half->GetLayer())) return nullptr;
  const size_t rank = RankOf(half);
  const bool cutsLastAxis = slice->axes.size() == 1 && ResolveAxis(slice->axes[0], rank) == rank - 1 &&
                            (slice->steps.empty() || slice->steps[0] == 1);
  if (!cutsLastAxis) return nullptr;
  const int64_t size = ShapeOf(half).back();
  Value whole = OperandOf(half);
  return size > 0 && ShapeOf(whole).back() == 2 * size && slice->starts[0] == (isSecond ? size : 0) ? whole : nullptr;
}

/// concat(-second half, first half) * sines is one copy that swaps the halves, times sines whose first half is negated.
/// All layers then share the sines.
Value SwapHalves(const Builder& builder, Value turned, Value sines) {
  const auto* concat = MadeBy<ConcatDescriptor>(turned);
  const size_t rank = RankOf(turned);
  if (concat == nullptr || ResolveAxis(concat->axis, rank) != rank - 1 || rank == kMaxRank ||
      turned->GetLayer().GetNumInputSlots() != 2 || OnlyReaderOf(*turned) == nullptr || !IsFloat(TypeOf(turned)) ||
      !Is<UnaryOperation::Neg>(OperandOf(turned)->GetLayer())) {
    return nullptr;
  }
  Value whole = WholeOf(OperandOf(turned, 1), /*isSecond=*/false);
  if (whole == nullptr || whole != WholeOf(OperandOf(OperandOf(turned)), /*isSecond=*/true)) return nullptr;

  const int64_t width = ShapeOf(whole).back();
  if (RankOf(sines) == 0 || ShapeOf(sines).back() != width) return nullptr;
  const auto reshapeLastAxis = [&](Value input, const Shape& sizes) {
    ReshapeDescriptor reshape{.shape = Shape(rank - 1, 0), .zeroCopiesInput = true};
    reshape.shape.insert(reshape.shape.end(), sizes.begin(), sizes.end());
    return builder.Add(reshape, {input});
  };
  const SliceDescriptor backwards{.starts = {-1}, .ends = {INT32_MIN}, .axes = {-2}, .steps = {-1}};
  Value swapped = reshapeLastAxis(builder.Add(backwards, {reshapeLastAxis(whole, {2, width / 2})}), {width});
  const auto halfFrom = [&](int64_t start) {
    return AddFolded(builder, SliceDescriptor{{start}, {start + (width / 2)}, {-1}}, {sines});
  };
  Value negated = AddFolded(builder, ElementwiseUnaryDescriptor{UnaryOperation::Neg}, {halfFrom(0)});
  return builder.Binary(BinaryOperation::Mul, swapped,
                        AddFolded(builder, ConcatDescriptor{-1}, {negated, halfFrom(width / 2)}));
}

/// Each layer cuts the mask to its cache's length, and turns that into floats. The turning can be done once for all.
Value SelectBeforeSlicing(const Builder& builder, const Layer& select) {
  Producers inputs = SourcesOf(select);
  const Layer& slice = inputs[0].slot->GetLayer();
  if (!Is<LayerType::Slice>(slice) || slice.GetSource(0)->GetConnections().size() < 2) return nullptr;
  for (const size_t i : {1, 2}) {
    if (!ScalarOf(inputs[i].slot) || RankOf(inputs[i].slot) > RankOf(inputs[0].slot)) return nullptr;
  }
  const Layer* reader = OnlyReaderOf(select.GetOutputSlot());
  if (reader == nullptr || !Is<LayerType::Attention>(*reader) || !HasRanks(slice)) return nullptr;
  // A mask of fixed size may be a table for the longest text, of which little is used.
  if (slice.GetSource(0)->GetTensorInfo().IsFixed()) return nullptr;
  Producers cut = SourcesOf(slice);
  inputs[0] = cut[0];
  cut[0] = builder.Add(SelectDescriptor{}, inputs);
  return builder.For(slice).Add(slice.GetDescriptor(), cut);
}

Value Shorten(const Builder& builder, Layer& layer) {
  if (Is<LayerType::Select>(layer)) return SelectBeforeSlicing(builder, layer);
  if (!Is<BinaryOperation::Mul>(layer)) return nullptr;
  Value product = SwapHalves(builder, layer.GetSource(0), layer.GetSource(1));
  return product != nullptr ? product : SwapHalves(builder, layer.GetSource(1), layer.GetSource(0));
}

}  // namespace

void ShortenDecoderLayers(Network& network) { RewriteLayers(network, Shorten); }

}  // namespace weft
