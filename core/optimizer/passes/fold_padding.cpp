#include <algorithm>

#include "layers/pad.h"
#include "layers/window.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

/// The amounts on the spatial axes, if the layer adds only zeros, and only there.
std::optional<std::vector<PadAmount>> SpatialZeroPadding(const Layer& layer) {
  const auto amounts = FindZeroPadding(layer);
  if (!amounts || amounts->size() < 3) return {};
  const bool crops = std::ranges::any_of(*amounts, [](PadAmount a) { return a.before < 0 || a.after < 0; });
  if (crops || amounts->front() != PadAmount{} || amounts->back() != PadAmount{}) return {};
  return std::vector(amounts->begin() + 1, amounts->end() - 1);
}

template <class D>
void AbsorbPad(Layer& layer, D descriptor) {
  Layer& pad = layer.GetSource(0)->GetLayer();
  const auto amounts = SpatialZeroPadding(pad);
  if (!amounts || !HasRanks(layer) || descriptor.padding != Padding::Explicit) return;
  descriptor.padBefore.resize(amounts->size());
  descriptor.padAfter.resize(amounts->size());
  for (size_t i = 0; i < amounts->size(); ++i) {
    descriptor.padBefore[i] += (*amounts)[i].before;
    descriptor.padAfter[i] += (*amounts)[i].after;
  }
  layer.SetDescriptor(descriptor);
  RecordAbsorbed(layer, pad);
  Reconnect(layer.GetInputSlot(0), pad.GetSource(0));
}

/// Max pooling ignores its padding, so it can't stand in for zeros.
bool CanCountPadding(const PoolingDescriptor& pooling) {
  return pooling.function == PoolingFunction::Average && !pooling.roundUp &&
         (pooling.countPadding || HasZeroPads(pooling));
}

}  // namespace

void FoldPadding(Network& network) {
  for (Layer* layer : network.GetLayers()) {
    if (const auto* convolution = layer->GetDescriptor().If<ConvolutionDescriptor>()) {
      AbsorbPad(*layer, *convolution);
    } else if (const auto* pooling = layer->GetDescriptor().If<PoolingDescriptor>()) {
      PoolingDescriptor counting = *pooling;
      counting.countPadding = true;
      if (CanCountPadding(*pooling)) AbsorbPad(*layer, counting);
    }
  }
}

}  // namespace weft
