// Weight decay leaves many trained networks with channels that the next convolution multiplies only by zeros.
#include <algorithm>

#include "graph/inference.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

/// Kernels work on this many channels at a time, so a few unread ones are kept to fill up the last.
constexpr int64_t kChannelMultiple = 8;

/// A float convolution's weights, if they and its bias are constant.
const Tensor* FilterOf(const Layer& layer) {
  if (layer.GetType() != LayerType::Convolution || !HasRanks(layer) || Volume(ShapeOf(layer.GetSource(1))) == 0)
    return nullptr;
  const Tensor* weights = ConstantOf(layer.GetSource(1));
  const bool hasConstantBias = layer.GetSource(2) == nullptr || ConstantOf(layer.GetSource(2)) != nullptr;
  return weights != nullptr && hasConstantBias && weights->info.type == DataType::Float32 ? weights : nullptr;
}

int64_t GroupCountOf(const Layer& convolution) {
  return convolution.GetDescriptor().As<ConvolutionDescriptor>().groups;
}

Ints FindChannelsToKeep(const Tensor& weights) {
  const auto channels = static_cast<size_t>(weights.info.shape.back());
  const std::span<const float> values = weights.Elements<float>();
  Ints kept;
  Ints unread;
  for (size_t channel = 0; channel < channels; ++channel) {
    size_t at = channel;
    while (at < values.size() && values[at] == 0) at += channels;
    (at < values.size() ? kept : unread).push_back(static_cast<int64_t>(channel));
  }
  for (; (kept.empty() || std::ssize(kept) % kChannelMultiple != 0) && !unread.empty(); unread.pop_back())
    kept.push_back(unread.back());
  return kept;
}

/// The layers that make a tensor and keep its channels apart, back to the convolution that starts them. None if there
/// is no such path, or if something else reads from it.
std::vector<Layer*> TraceChannels(Value tensor) {
  std::vector<Layer*> path;
  for (; OnlyReaderOf(*tensor) != nullptr && !tensor->GetDeclaredTensorInfo(); tensor = OperandOf(tensor)) {
    Layer& layer = *path.emplace_back(&tensor->GetLayer());
    if (layer.GetType() == LayerType::Activation) continue;
    const Tensor* weights = FilterOf(layer);
    if (weights == nullptr) break;
    if (GroupCountOf(layer) == 1) return path;
    if (weights->info.shape.back() != 1 || weights->info.shape.front() != GroupCountOf(layer)) break;
  }
  return {};
}

}  // namespace

void DropUnreadChannels(Network& network) {
  for (Layer* reader : network.GetLayers()) {
    const Tensor* weights = FilterOf(*reader);
    if (weights == nullptr || GroupCountOf(*reader) != 1) continue;
    const Ints kept = FindChannelsToKeep(*weights);
    if (std::ssize(kept) == weights->info.shape.back()) continue;
    std::vector<Layer*> path = TraceChannels(reader->GetSource(0));
    if (path.empty()) continue;

    const auto keep = [&](Layer& layer, size_t slot, int64_t axis) {
      if (layer.GetSource(slot) == nullptr) return;
      const Builder builder(network, layer);
      Reconnect(layer.GetInputSlot(slot),
                AddFolded(builder, GatherDescriptor{axis}, {layer.GetSource(slot), builder.List(kept)}));
    };
    std::ranges::reverse(path);
    for (Layer* layer : path) {
      if (const auto* given = layer->GetDescriptor().If<ConvolutionDescriptor>()) {
        ConvolutionDescriptor narrower = *given;
        if (narrower.groups > 1) narrower.groups = std::ssize(kept);
        layer->SetDescriptor(narrower);
        keep(*layer, 1, 0);
        keep(*layer, 2, 0);
      }
      InferOutputs(*layer);
      ForgetOrigin(layer->GetOutputSlot());
    }
    keep(*reader, 1, -1);
  }
}

}  // namespace weft
