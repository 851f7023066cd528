#include <algorithm>

#include "layers/window.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

/// With more outputs than this, the layer fills a kernel's vectors as it is.
constexpr int64_t kMostNarrowOutputs = 4;

Value Widen(const Builder& builder, Layer& layer) {
  const auto* transposed = layer.GetDescriptor().If<TransposeConvolutionDescriptor>();
  if (transposed == nullptr || transposed->groups != 1 || ConstantOf(layer.GetSource(1)) == nullptr) return nullptr;
  const Shape image = ShapeOf(layer.GetSource(0));
  const Shape filter = ShapeOf(layer.GetSource(1));
  if (image.size() != 4 || Volume(image, 1) <= 0 || filter[0] > kMostNarrowOutputs) return nullptr;
  const bool tilesTheOutput = std::ranges::all_of(WindowOf(Operation(layer)), [](const WindowAxis& axis) {
    return axis.kernel == axis.stride && axis.dilation == 1 && axis.before == 0 &&
           axis.input == axis.output * axis.stride;
  });
  if (!tilesTheOutput) return nullptr;

  const int64_t outputs = filter[0];
  const int64_t taps = filter[1] * filter[2];
  const auto reshape = [&](Value value, const Shape& shape) {
    return AddFolded(builder, ReshapeDescriptor{shape}, {value});
  };
  Value byTap = AddFolded(builder, TransposeDescriptor{{1, 2, 0, 3}}, {layer.GetSource(1)});
  Value bias = layer.GetSource(2);
  if (bias != nullptr) bias = reshape(AddFolded(builder, BroadcastDescriptor{{taps, outputs}}, {bias}), {-1});
  Value blocks = builder.Add(ConvolutionDescriptor{},
                             {layer.GetSource(0), reshape(byTap, {taps * outputs, 1, 1, filter[3]}), bias});
  Value rows = builder.Transpose(builder.Reshape(blocks, {-1, image[2], filter[1], filter[2] * outputs}), {0, 2, 1, 3});
  return builder.Reshape(rows, {-1, image[1] * filter[1], image[2] * filter[2], outputs});
}

}  // namespace

void WidenTransposeConvolutions(Network& network) { RewriteLayers(network, Widen); }

}  // namespace weft
