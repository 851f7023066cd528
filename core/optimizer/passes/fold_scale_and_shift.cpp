#include <algorithm>
#include <cmath>

#include "layers/window.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

/// y = scale * x + shift, for each channel.
struct Affine {
  Reals scale;
  Reals shift;

  Affine Then(Affine next) const {
    for (size_t c = 0; c < scale.size(); ++c) {
      next.shift[c] += next.scale[c] * shift[c];
      next.scale[c] *= scale[c];
    }
    return next;
  }
};

/// A constant's value for each channel of a tensor, if it varies along no other axis and is finite.
std::optional<Reals> PerChannel(const OutputSlot* slot, const Shape& shape) {
  const Tensor* constant = ConstantOf(slot);
  if (constant == nullptr || shape.empty() || shape.back() <= 0 || RankOf(slot) > shape.size()) return {};
  const int64_t count = Volume(constant->info.shape);
  if (count != 1 && (count != shape.back() || constant->info.shape.back() != count)) return {};
  Reals values = Read<double>(*constant);
  values.resize(static_cast<size_t>(shape.back()), values.front());
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return {};
  return values;
}

/// What a layer does to `value`, if that is a map of this form.
std::optional<Affine> AffineOf(const Layer& layer, const OutputSlot* value) {
  using enum BinaryOperation;
  const std::optional<BinaryOperation> operation = BinaryOperationOf(layer);
  const bool isFirst = layer.GetSource(0) == value;
  const bool isShift = operation == Add || (isFirst && operation == Sub);
  if (!isShift && operation != Mul && !(isFirst && operation == Div)) return {};
  std::optional<Reals> terms = PerChannel(layer.GetSource(isFirst ? 1 : 0), ShapeOf(value));
  if (!terms || (operation == Div && std::ranges::count(*terms, 0.0) > 0)) return {};
  for (double& term : *terms) {
    if (operation == Sub) term = -term;
    if (operation == Div) term = 1 / term;
  }
  return isShift ? Affine{Reals(terms->size(), 1), *terms} : Affine{*terms, Reals(terms->size(), 0)};
}

/// How many neighbouring weights belong to one output channel, or nothing if the layer has no constant weights.
std::optional<size_t> WeightsPerRun(const Layer& layer) {
  using enum LayerType;
  const LayerType type = layer.GetType();
  if (!IsProduct(layer)) return {};
  const Tensor* weights = ConstantOf(layer.GetSource(1));
  if (weights == nullptr || weights->info.type != DataType::Float32 || weights->info.ElementCount() == 0) return {};
  if (type == MatMul && weights->info.shape.size() != 2) return {};
  if (type == MatMul && !layer.GetDescriptor().As<MatMulDescriptor>().transposeB) return 1;
  return static_cast<size_t>(Volume(weights->info.shape, 1));
}

/// Steps back over the maps that lead to the layer's input, and returns them as one.
std::optional<Affine> TakeMapBefore(Layer& layer) {
  const auto* flags = layer.GetDescriptor().If<MatMulDescriptor>();
  if (layer.GetType() != LayerType::Convolution && (flags == nullptr || flags->transposeA)) return {};
  // Padding is added after the shift, so a bias can't stand for it.
  const auto mayPad = [&](const WindowAxis& axis) {
    const bool isExplicit = layer.GetDescriptor().As<ConvolutionDescriptor>().padding == Padding::Explicit;
    return axis.before != 0 || axis.after != 0 || (!isExplicit && axis.kernel > 1 && axis.input == kOpen);
  };
  const bool canShift = flags != nullptr || std::ranges::none_of(WindowOf(Operation(layer)), mayPad);
  std::optional<Affine> whole;
  while (OnlyReaderOf(*layer.GetSource(0)) != nullptr && BinaryOperationOf(layer.GetSource(0)->GetLayer())) {
    Layer& producer = layer.GetSource(0)->GetLayer();
    Value input = producer.GetSource(ConstantOf(producer.GetSource(0)) != nullptr ? 1 : 0);
    const std::optional<Affine> step = AffineOf(producer, input);
    if (!step || (!canShift && step->shift != Reals(step->shift.size(), 0))) break;
    whole = whole ? step->Then(*whole) : step;
    Reconnect(layer.GetInputSlot(0), input);
    Detach(producer);
    RecordAbsorbed(layer, producer);
  }
  return whole;
}

/// The same for the maps that follow its output.
std::optional<Affine> TakeMapAfter(const Layer& layer) {
  OutputSlot& output = layer.GetOutputSlot();
  std::optional<Affine> whole;
  while (Layer* reader = OnlyReaderOf(output)) {
    const std::optional<Affine> step = AffineOf(*reader, &output);
    if (!step) break;
    whole = whole ? whole->Then(*step) : step;
    Replace(reader->GetOutputSlot(), &output);
  }
  return whole;
}

void FoldMapBefore(const Layer& layer, const Affine& map, size_t run, std::span<float> weights, Reals& bias) {
  const auto* convolution = layer.GetDescriptor().If<ConvolutionDescriptor>();
  const size_t groups = convolution != nullptr ? static_cast<size_t>(convolution->groups) : 1;
  const size_t inputs = map.scale.size() / groups;
  const size_t perOutput = weights.size() / bias.size();
  const size_t step = run == perOutput ? 1 : bias.size();
  for (size_t output = 0; output < bias.size(); ++output) {
    const size_t first = output / (bias.size() / groups) * inputs;
    for (size_t start = 0; start < perOutput; start += inputs) {
      for (size_t c = 0; c < inputs; ++c) {
        float& weight = weights[(output * run) + ((start + c) * step)];
        bias[output] += weight * map.shift[first + c];
        weight *= static_cast<float>(map.scale[first + c]);
      }
    }
  }
}

void FoldMapAfter(const Affine& map, size_t run, std::span<float> weights, Reals& bias) {
  for (size_t c = 0; c < bias.size(); ++c) bias[c] = (map.scale[c] * bias[c]) + map.shift[c];
  for (size_t start = 0; start < weights.size();) {
    for (const double scale : map.scale) {
      for (const size_t end = start + run; start < end; ++start) weights[start] *= static_cast<float>(scale);
    }
  }
}

Value FoldInto(const Builder& builder, Layer& layer) {
  const std::optional<size_t> run = WeightsPerRun(layer);
  if (!run) return nullptr;
  const Shape shape = ShapeOf(&layer.GetOutputSlot());
  const auto channels = static_cast<size_t>(shape.back());
  auto bias = layer.GetSource(2) != nullptr ? PerChannel(layer.GetSource(2), shape) : Reals(channels, 0);
  if (!bias) return nullptr;
  const std::optional<Affine> before = TakeMapBefore(layer);
  const std::optional<Affine> after = TakeMapAfter(layer);
  if (!before && !after) return nullptr;

  // A bias alone, which is most common, leaves the weights uncopied.
  Tensor weights = layer.GetSource(1)->known;
  const bool scales = before || after->scale != Reals(channels, 1);
  if (scales) weights = Tensor::CopyOf(weights.info, weights.Bytes());
  const std::span<float> values = scales ? weights.Elements<float>() : std::span<float>();
  if (before) FoldMapBefore(layer, *before, *run, values, *bias);
  if (after) FoldMapAfter(*after, *run, values, *bias);
  if (scales) Reconnect(layer.GetInputSlot(1), builder.Constant(weights));
  Reconnect(layer.GetInputSlot(2), builder.Constant(MakeTensor({.shape = {shape.back()}}, *bias)));
  return nullptr;
}

}  // namespace

void FoldScaleAndShift(Network& network) { RewriteLayers(network, FoldInto); }

}  // namespace weft
