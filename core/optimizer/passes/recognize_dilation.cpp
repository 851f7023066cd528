#include <algorithm>

#include "layers/pad.h"
#include "layers/transpose.h"
#include "layers/window.h"
#include "optimizer/passes.h"
#include "optimizer/support/pattern.h"

namespace weft {
namespace {

/// Reshape, Transpose, Reshape.
Pattern Rearranged(const Pattern& input) {
  return {Is<LayerType::Reshape>, {Pattern(Is<LayerType::Transpose>, {Pattern(Is<LayerType::Reshape>, {input})})}};
}

/// The block sizes, if the layers cut an image into blocks, convolve each phase, and weave the results together.
std::optional<Ints> BlockOf(const Match& match) {
  const auto shapeAt = [&](size_t i) { return ShapeOf(&match.layers[i]->GetOutputSlot()); };
  const auto permutationAt = [&](size_t i) {
    return PermutationOf(match.layers[i]->GetDescriptor(), shapeAt(i).size());
  };
  const Shape& image = ShapeOf(match.variables[0]);
  const Shape convolved = shapeAt(4);
  const Shape parts = shapeAt(7);
  const size_t axes = convolved.size() - 2;
  if (!match.variables[0]->GetTensorInfo().IsFixed() || image.size() != axes + 2 || parts.size() != (2 * axes) + 2)
    return {};

  Ints block;
  Shape padded = image;
  Shape phases = image;
  Shape woven = convolved;
  woven.front() = image.front();
  Shape wovenParts = woven;
  for (size_t i = 0; i < axes; ++i) {
    block.push_back(parts[(2 * i) + 2]);
    phases[i + 1] = parts[(2 * i) + 1];
    padded[i + 1] = phases[i + 1] * block[i];
    phases.front() *= block[i];
    woven[i + 1] *= block[i];
  }
  wovenParts.insert(wovenParts.begin(), block.begin(), block.end());
  const Ints permutation = SpaceToBatchPermutation(axes);
  const bool fits = padded == image && parts.front() == image.front() && phases == shapeAt(5) &&
                    wovenParts == shapeAt(3) && woven == shapeAt(1) && permutationAt(6) == permutation &&
                    permutationAt(2) == InvertPermutation(permutation);
  return fits ? std::optional(block) : std::nullopt;
}

Value Recognize(const Builder& builder, Layer& crop) {
  if (crop.GetType() != LayerType::Pad) return nullptr;
  const Pattern convolved(Is<LayerType::Convolution>, {Rearranged(Pattern::Variable(0))});
  const std::optional<Match> match = Pattern(Is<LayerType::Pad>, {Rearranged(convolved)}).FindAt(&crop.GetOutputSlot());
  const std::optional<Ints> block = match ? BlockOf(*match) : std::nullopt;
  if (!block) return nullptr;
  const Layer& phases = *match->layers[4];
  for (const WindowAxis& axis : WindowOf(Operation(phases))) {
    if (axis.stride != 1 || axis.dilation != 1 || axis.before != 0 || axis.after != 0) return nullptr;
  }

  // Cropping the result is the same as padding the input less, which leaves it to FoldPadding.
  Value image = match->variables[0];
  const size_t rank = RankOf(image);
  const std::vector<PadAmount> cropped = ResolvePadAmounts(crop.GetDescriptor().As<PadDescriptor>(), rank);
  std::vector<PadAmount> padded(rank);
  if (const auto amounts = FindZeroPadding(image->GetLayer())) {
    padded = *amounts;
    image = OperandOf(image);
  }
  PadDescriptor net;
  for (size_t i = 0; i < rank; ++i) {
    if (std::max(cropped[i].before, cropped[i].after) > 0 || std::min(padded[i].before, padded[i].after) < 0)
      return nullptr;
    net.before.push_back(padded[i].before + cropped[i].before);
    net.after.push_back(padded[i].after + cropped[i].after);
    if (std::min<int64_t>(net.before[i], 0) + std::min<int64_t>(net.after[i], 0) < -ShapeOf(image)[i]) return nullptr;
  }
  if (cropped.back() != PadAmount{} || cropped.front() != PadAmount{} || Volume(ShapeOf(&crop.GetOutputSlot())) == 0)
    return nullptr;
  const ConvolutionDescriptor dilated{.dilations = *block,
                                      .groups = phases.GetDescriptor().As<ConvolutionDescriptor>().groups};
  return builder.For(phases).Add(dilated, {builder.Add(net, {image}), phases.GetSource(1), phases.GetSource(2)});
}

}  // namespace

void RecognizeDilation(Network& network) { RewriteLayers(network, Recognize); }

}  // namespace weft
