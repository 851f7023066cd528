#include <algorithm>
#include <cmath>

#include "base/shape.h"
#include "optimizer/passes.h"
#include "optimizer/rewriting.h"

namespace weft {
namespace {

/// y = scale * x + shift, for each channel.
struct Affine {
  Reals scale;
  Reals shift;
};

/// A constant's value for each channel of a tensor, if it varies along no other axis and is finite.
std::optional<Reals> PerChannel(const OutputSlot* slot, const Shape& shape) {
  const Tensor* constant = ConstantOf(slot);
  if (constant == nullptr || constant->info.shape.size() > shape.size()) return {};
  const int64_t count = Volume(constant->info.shape);
  if (count != 1 && (count != shape.back() || constant->info.shape.back() != count)) return {};
  Reals values = Read<double>(*constant);
  values.resize(static_cast<size_t>(shape.back()), values.front());
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return {};
  return values;
}

/// Extends the map by the layer that reads `value`, if that is of the same form.
bool Compose(Affine& affine, const OutputSlot& value, const Layer& reader) {
  using enum BinaryOperation;
  const auto* binary = reader.GetDescriptor().If<ElementwiseBinaryDescriptor>();
  if (binary == nullptr) return false;
  const BinaryOperation operation = binary->operation;
  const bool isFirst = reader.GetSource(0) == &value;
  const auto terms = PerChannel(reader.GetSource(isFirst ? 1 : 0), value.GetTensorInfo().shape);
  const bool isAffine = operation == Add || operation == Mul || (isFirst && (operation == Sub || operation == Div));
  if (!terms || !isAffine || (operation == Div && std::ranges::count(*terms, 0.0) > 0)) return false;
  for (size_t c = 0; c < terms->size(); ++c) {
    const double term = (*terms)[c];
    if (operation == Add || operation == Sub) {
      affine.shift[c] += operation == Add ? term : -term;
    } else {
      affine.scale[c] *= operation == Mul ? term : 1 / term;
      affine.shift[c] *= operation == Mul ? term : 1 / term;
    }
  }
  return true;
}

/// How many neighbouring weights belong to one output channel, or nothing if the layer has no constant weights.
std::optional<size_t> WeightsPerRun(const Layer& layer) {
  using enum LayerType;
  const LayerType type = layer.GetType();
  if (type != Convolution && type != TransposeConvolution && type != FullyConnected && type != MatMul) return {};
  const Tensor* weights = ConstantOf(layer.GetSource(1));
  if (weights == nullptr || weights->info.type != DataType::Float32 || weights->info.ElementCount() == 0) return {};
  if (type == MatMul && weights->info.shape.size() != 2) return {};
  if (type == MatMul && !layer.GetDescriptor().As<MatMulDescriptor>().transposeB) return 1;
  return static_cast<size_t>(Volume(weights->info.shape, 1));
}

Tensor ScaleWeights(const Tensor& weights, size_t run, const Reals& scale) {
  Tensor scaled = Tensor::CopyOf(weights.info, weights.Bytes());
  const std::span<float> values = scaled.Elements<float>();
  for (size_t start = 0, channel = 0; start < values.size(); start += run, channel = (channel + 1) % scale.size()) {
    for (float& value : values.subspan(start, run)) value *= static_cast<float>(scale[channel]);
  }
  return scaled;
}

void FoldInto(Network& network, Layer& layer) {
  const std::optional<size_t> run = WeightsPerRun(layer);
  if (!run || !layer.GetOutputSlot().GetTensorInfo().hasRank) return;
  const Shape shape = layer.GetOutputSlot().GetTensorInfo().shape;
  const auto channels = static_cast<size_t>(shape.back());
  const auto bias = layer.GetSource(2) != nullptr ? PerChannel(layer.GetSource(2), shape) : Reals(channels, 0);
  if (!bias) return;

  Affine affine{.scale = Reals(channels, 1), .shift = *bias};
  OutputSlot& output = layer.GetOutputSlot();
  bool hasChanged = false;
  for (Layer* reader = nullptr; (reader = OnlyReaderOf(output)) != nullptr && Compose(affine, output, *reader);) {
    RecordAbsorbed(layer, *reader);
    Detach(*reader);
    reader->GetOutputSlot().MoveConnectionsTo(output);
    hasChanged = true;
  }
  if (!hasChanged) return;
  const Builder builder(network, layer.GetName());
  if (affine.scale != Reals(channels, 1)) {
    Reconnect(layer.GetInputSlot(1), builder.Constant(ScaleWeights(layer.GetSource(1)->known, *run, affine.scale)));
  }
  Reconnect(layer.GetInputSlot(2), builder.Constant(MakeTensor({.shape = {shape.back()}}, affine.shift)));
}

}  // namespace

void FoldScaleAndShift(Network& network) {
  for (Layer* layer : network.GetLayers()) FoldInto(network, *layer);
}

}  // namespace weft
