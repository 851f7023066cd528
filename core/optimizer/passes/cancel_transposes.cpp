#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "optimizer/passes.h"
#include "optimizer/support/permuting.h"
#include "optimizer/support/view_algebra.h"

namespace weft {
namespace {

/// Whether a Transpose pushed on from a layer would meet another: on none of its paths, on some, or on all.
enum class Prospect : uint8_t { None, Some, All };
using Prospects = std::unordered_map<const Layer*, Prospect>;

Prospects FindProspects(const std::vector<Layer*>& layers) {
  Prospects prospects(layers.size());
  for (const Layer* layer : std::views::reverse(layers)) {
    if (IsTranspose(*layer) || layer->GetType() == LayerType::Attention) prospects[layer] = Prospect::All;
    if (!LetsTransposesThrough(*layer)) continue;
    Prospect best = Prospect::None;
    Prospect worst = Prospect::All;
    for (Value output : OutputsOf(*layer)) {
      for (const InputSlot* input : output->GetConnections()) {
        const Layer& reader = input->GetLayer();
        if (reader.GetType() == LayerType::Shape || reader.GetType() == LayerType::Debug) continue;
        best = std::max(best, prospects[&reader]);
        worst = std::min(worst, prospects[&reader]);
      }
    }
    prospects[layer] = best == Prospect::None ? best : std::max(worst, Prospect::Some);
  }
  return prospects;
}

/// With nothing ahead to cancel, a Transpose still moves on where that lets a layer work on what its producer wrote.
bool GainsByItself(const Layer& layer, const Ints& permutation) {
  if (const auto* softmax = layer.GetDescriptor().If<SoftmaxDescriptor>()) {
    return permutation[ResolveAxis(softmax->axis, permutation.size())] == std::ssize(permutation) - 1;
  }
  return IsElementwise(layer) || ChangesRepresentation(layer) || layer.GetType() == LayerType::Concat;
}

/// The permutation to push through a layer, if that is likely to leave no more Transposes than there were.
std::optional<Ints> ChoosePermutation(const Layer& layer, Prospect prospect) {
  const size_t count = CountLaidOutInputs(layer);
  const size_t rank = RankOf(count > 1 ? &layer.GetOutputSlot() : layer.GetSource(0));
  std::optional<Transposed> chosen;
  for (size_t i = 0; i < count; ++i) {
    if (!IsTranspose(layer.GetSource(i)->GetLayer()) || RankOf(layer.GetSource(i)) != rank) continue;
    if (!chosen || chosen->IsFree()) chosen = Transposed::Of(layer.GetSource(i));
  }
  if (!chosen) return {};
  // What is left to transpose after a Reduce is small, and often needs no copy.
  if (layer.GetType() == LayerType::Reduce) return chosen->permutation;

  int saved = 0;
  bool addsTranspose = false;
  bool isLastReader = false;
  for (size_t i = 0; i < count; ++i) {
    Value input = layer.GetSource(i);
    if (ConstantOf(input) != nullptr || WithoutUnits(ShapeOf(input)).size() <= 1) continue;
    const Transposed before = Transposed::Of(input);
    const bool wasFree = RankOf(input) != rank || before.IsFree();
    const bool isFree = RankOf(input) == rank && before.Then(InvertPermutation(chosen->permutation)).IsFree();
    saved += (wasFree ? 0 : 1) - (isFree ? 0 : 1);
    addsTranspose = addsTranspose || !isFree;
    isLastReader = isLastReader || (!wasFree && OnlyReaderOf(*input) != nullptr);
  }
  const bool willCancel = addsTranspose ? prospect == Prospect::All : prospect != Prospect::None;
  const bool isEven =
      saved > 1 || (saved == 1 && isLastReader) || (chosen->IsFree() && IsElementwise(layer) && !addsTranspose);
  const bool isWorthIt = willCancel ? saved >= 0 : isEven && GainsByItself(layer, chosen->permutation);
  return isWorthIt ? std::optional(chosen->permutation) : std::nullopt;
}

void PushOn(const Builder& builder, Layer& layer, Prospect prospect) {
  const std::optional<Ints> permutation = ChoosePermutation(layer, prospect);
  if (!permutation) return;
  const std::vector<Transposed> outputs = PushThrough(builder, layer, *permutation);
  for (size_t i = 0; i < outputs.size(); ++i) Redirect(layer.GetOutputSlot(i), outputs[i].Build(builder));
  if (!outputs.empty()) Retire(layer, outputs.front().source->GetLayer());
}

bool LeavesLastAxis(const Ints& permutation) { return permutation.back() == std::ssize(permutation) - 1; }

Ints OrAllAxes(const Ints& permutation) { return permutation.empty() ? AllAxes(4) : permutation; }

/// For a Transpose: joins it with what comes before.
Value JoinBackwards(const Builder& builder, const Layer& layer) {
  const Transposed own = Transposed::Of(&layer.GetOutputSlot());
  const Layer& producer = own.source->GetLayer();
  if (own.IsIdentity() || IsTranspose(producer)) return Transposed::Of(own.source).Then(own.permutation).Build(builder);
  if (OnlyReaderOf(*own.source) == nullptr) return nullptr;
  if (IsView(producer) && IsTranspose(producer.GetSource(0)->GetLayer())) {
    return TransposeBeforeView(builder, producer, own.permutation);
  }
  if (producer.GetType() != LayerType::Attention || !LeavesLastAxis(own.permutation)) return nullptr;
  auto attention = producer.GetDescriptor().As<AttentionDescriptor>();
  attention.outputPermutation = Permuted(OrAllAxes(attention.outputPermutation), own.permutation);
  return builder.For(producer).Add(attention, SourcesOf(producer));
}

Value AbsorbIntoAttention(const Builder& builder, const Layer& layer) {
  auto attention = layer.GetDescriptor().As<AttentionDescriptor>();
  Producers inputs = SourcesOf(layer);
  size_t i = 0;
  for (Ints* permutation : {&attention.queryPermutation, &attention.keyPermutation, &attention.valuePermutation}) {
    Value& input = inputs[i++].slot;
    const Transposed whole = Transposed::Of(input).Then(OrAllAxes(*permutation));
    if (whole.source != input && LeavesLastAxis(whole.permutation))
      std::tie(input, *permutation) = std::tie(whole.source, whole.permutation);
  }
  return layer.GetDescriptor() != attention ? builder.Add(attention, inputs) : nullptr;
}

Value AbsorbIntoProduct(const Builder& builder, const Layer& layer) {
  auto flags = layer.GetDescriptor().As<MatMulDescriptor>();
  Producers inputs = SourcesOf(layer);
  size_t i = 0;
  for (bool* flag : {&flags.transposeA, &flags.transposeB}) {
    Value& input = inputs[i++].slot;
    Transposed swapped = Transposed::Of(input);
    // The kernels for integers take their input only by rows.
    if (swapped.IsFree() || (flag == &flags.transposeA && !IsFloat(TypeOf(input)))) continue;
    std::swap(swapped.permutation.end()[-1], swapped.permutation.end()[-2]);
    if (swapped.IsIdentity()) std::tie(input, *flag) = std::pair(swapped.source, !*flag);
  }
  return layer.GetDescriptor() != flags ? builder.Add(flags, inputs) : nullptr;
}

/// A pointwise convolution with one output is less work than the Transpose before it, and can add up planes instead.
Value AbsorbIntoConvolution(const Builder& builder, const Layer& layer) {
  const Transposed image = Transposed::Of(layer.GetSource(0));
  const TensorInfo& result = layer.GetOutputSlot().GetTensorInfo();
  Ints channelsLast = AllAxes(result.shape.size());
  for (int64_t& axis : channelsLast) axis += axis > 0 ? 1 : 0;
  channelsLast.back() = 1;
  if (result.type != DataType::Float32 || !result.IsFixed() || result.ElementCount() == 0 || result.shape.back() != 1 ||
      image.permutation != channelsLast || image.IsFree() || OnlyReaderOf(*layer.GetSource(0)) == nullptr ||
      !IsPointwise(layer)) {
    return nullptr;
  }
  const int64_t channels = ShapeOf(layer.GetSource(1)).back();
  Value planes = builder.Reshape(image.source, {result.shape.front(), channels, Volume(result.shape, 1)});
  Value weights = AddFolded(builder, ReshapeDescriptor{{1, channels}}, {layer.GetSource(1)});
  return builder.Reshape(builder.Add(MatMulDescriptor{}, {weights, planes, layer.GetSource(2)}), result.shape);
}

Value Absorb(const Builder& builder, const Layer& layer) {
  if (IsTranspose(layer)) return JoinBackwards(builder, layer);
  if (layer.GetType() == LayerType::Attention) return AbsorbIntoAttention(builder, layer);
  if (layer.GetType() == LayerType::MatMul) return AbsorbIntoProduct(builder, layer);
  if (layer.GetType() == LayerType::Convolution) return AbsorbIntoConvolution(builder, layer);
  if (layer.GetType() != LayerType::Shape || !IsTranspose(layer.GetSource(0)->GetLayer())) return nullptr;
  const Transposed input = Transposed::Of(layer.GetSource(0));
  return builder.Add(GatherDescriptor{},
                     {builder.Add(ShapeDescriptor{}, {input.source}), builder.List(input.permutation)});
}

Value TurnIntoView(const Builder& builder, Layer& layer) {
  if (!IsTranspose(layer)) return nullptr;
  const Transposed own = Transposed::Of(&layer.GetOutputSlot());
  if (!own.IsFree()) return nullptr;
  ViewAlgebra algebra({own.source});
  const std::optional<Shape> from = algebra.StandIn(own.source);
  return from ? algebra.AddView(builder, own.source, *from, Permuted(*from, own.permutation)) : nullptr;
}

}  // namespace

void CancelTransposes(Network& network) {
  const std::vector<Layer*> layers = network.GetLayers();
  if (std::ranges::none_of(layers, [](const Layer* layer) { return IsTranspose(*layer); })) return;
  Prospects prospects = FindProspects(layers);
  for (Layer* layer : layers) {
    if (layer->GetSource(0) == nullptr || IsDead(*layer) || !HasRanks(*layer)) continue;
    const Builder builder(network, *layer);
    if (LetsTransposesThrough(*layer)) {
      PushOn(builder, *layer, prospects[layer]);
    } else if (Value replacement = Absorb(builder, *layer)) {
      Replace(layer->GetOutputSlot(), replacement);
    }
  }
  RewriteLayers(network, TurnIntoView);
}

}  // namespace weft
