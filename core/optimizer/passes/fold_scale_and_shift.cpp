// Only what follows a product is folded. A shift before one would turn (x - mean) * w into x * w - mean * w, which
// loses all of an x that is close to its mean.
#include <algorithm>
#include <cmath>

#include "graph/exact_filters.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

using enum BinaryOperation;
using Floats = std::vector<float>;

/// A constant's value for each channel of a tensor, if it varies along no other axis.
std::optional<Floats> PerChannel(const OutputSlot* slot, const Shape& shape) {
  const Tensor* constant = ConstantOf(slot);
  if (constant == nullptr || shape.empty() || shape.back() <= 0 || RankOf(slot) > shape.size()) return {};
  const int64_t count = Volume(constant->info.shape);
  if (count != 1 && (count != shape.back() || constant->info.shape.back() != count)) return {};
  const std::span<const float> given = constant->Elements<const float>();
  Floats values(given.begin(), given.end());
  values.resize(static_cast<size_t>(shape.back()), given.front());
  return values;
}

/// Arithmetic with a constant for each channel.
struct Step {
  BinaryOperation operation;
  Floats terms;

  /// What a layer does to `value`, if that is of this form.
  static std::optional<Step> Of(const Layer& layer, const OutputSlot* value) {
    const std::optional<BinaryOperation> operation = BinaryOperationOf(layer);
    const bool isFirst = layer.GetSource(0) == value;
    if (operation != Add && operation != Mul && !(isFirst && (operation == Sub || operation == Div))) return {};
    std::optional<Floats> terms = PerChannel(layer.GetSource(isFirst ? 1 : 0), ShapeOf(value));
    return terms ? std::optional(Step{*operation, *std::move(terms)}) : std::nullopt;
  }

  bool Scales() const { return operation == Mul || operation == Div; }

  /// To values of which `run` neighbours belong to each channel in turn. It rounds as the layer would, so an input of
  /// zeros gives the same bits as before.
  void Apply(std::span<float> values, size_t run = 1) const {
    for (float* next = values.data(); next != values.data() + values.size();) {
      for (const float term : terms) {
        const float* end = next + run;
        while (next != end && operation == Mul) *next++ *= term;
        while (next != end && operation == Div) *next++ /= term;
        while (next != end) *next++ += operation == Add ? term : -term;
      }
    }
  }
};

/// A huge bias would swamp the sum that starts from it, and a huge or tiny gain could take weights out of range.
bool AreTame(const Floats& bias, const Floats& gains) {
  constexpr float kMost = 0x1p16F;
  constexpr float kLeastGain = 0x1p-60F;
  const auto isTame = [](float value) { return std::abs(value) <= kMost; };
  const auto isTiny = [](float gain) { return gain != 0 && std::abs(gain) < kLeastGain; };
  return std::ranges::all_of(bias, isTame) && std::ranges::all_of(gains, isTame) && std::ranges::none_of(gains, isTiny);
}

/// How many neighbouring weights belong to one output channel, or nothing if the layer has no constant weights.
std::optional<size_t> WeightsPerRun(const Layer& layer) {
  const bool isMatMul = layer.GetType() == LayerType::MatMul;
  if (!IsProduct(layer)) return {};
  const Tensor* weights = ConstantOf(layer.GetSource(1));
  if (weights == nullptr || weights->info.type != DataType::Float32 || weights->info.ElementCount() == 0) return {};
  if (isMatMul && weights->info.shape.size() != 2) return {};
  if (isMatMul && !layer.GetDescriptor().As<MatMulDescriptor>().transposeB) return 1;
  return static_cast<size_t>(Volume(weights->info.shape, 1));
}

Value FoldInto(const Builder& builder, Layer& layer) {
  const std::optional<size_t> run = WeightsPerRun(layer);
  if (!run) return nullptr;
  OutputSlot& output = layer.GetOutputSlot();
  const Shape shape = ShapeOf(&output);
  const auto channels = static_cast<size_t>(shape.back());
  std::optional<Floats> bias = layer.GetSource(2) != nullptr ? PerChannel(layer.GetSource(2), shape) : Floats(channels);
  Tensor weights = layer.GetSource(1)->known;
  if (!bias || HasExactFilter(weights.Elements<const float>(), channels, *run == 1)) return nullptr;

  Floats gains(channels, 1);
  // A bias alone, which is most common, leaves the weights uncopied.
  bool areWeightsOwn = false;
  while (Layer* reader = OnlyReaderOf(output)) {
    const std::optional<Step> step = Step::Of(*reader, &output);
    if (!step) break;
    step->Apply(*bias);
    if (step->Scales()) step->Apply(gains);
    if (!AreTame(*bias, gains)) break;
    if (step->Scales()) {
      if (!std::exchange(areWeightsOwn, true)) weights = Tensor::CopyOf(weights.info, weights.Bytes());
      step->Apply(weights.Elements<float>(), *run);
      Reconnect(layer.GetInputSlot(1), builder.Constant(weights));
    }
    Reconnect(layer.GetInputSlot(2), builder.Constant(Tensor::CopyOf({.shape = {shape.back()}}, *bias)));
    ForgetOrigin(output);
    Replace(reader->GetOutputSlot(), &output);
  }
  return nullptr;
}

}  // namespace

void FoldScaleAndShift(Network& network) { RewriteLayers(network, FoldInto); }

}  // namespace weft
