#include "graph/exact_filters.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

/// Blending its sums would round them where blending its inputs may not.
bool HasExactSums(const Layer& convolution) {
  const Tensor& weights = convolution.GetSource(1)->known;
  return weights.info.type != DataType::Float32 || weights.info.ElementCount() == 0 ||
         HasExactFilter(weights.Elements<const float>(), static_cast<size_t>(weights.info.shape.front()), false);
}

/// Whether a Resize that nothing else reads makes the image larger, and leaves its channels alone. One whose sizes are
/// open nearly always enlarges, and is taken to unless the convolution would give it more channels to resize.
bool IsUpsampled(Value image, int64_t newChannels) {
  const auto* resize = MadeBy<ResizeDescriptor>(image);
  if (resize == nullptr || OnlyReaderOf(*image) == nullptr || !HasRanks(image->GetLayer()) ||
      OperandOf(image, 2) != nullptr || resize->coordinates == ResizeCoordinates::Region ||
      resize->aspect != ResizeAspect::Stretch) {
    return false;
  }
  const Shape& from = ShapeOf(OperandOf(image));
  const Shape& to = ShapeOf(image);
  if (from.back() == kOpen || from.back() != to.back()) return false;
  double growth = 1;
  bool isOpen = false;
  for (size_t i = 0; i < (resize->axes.empty() ? from.size() : resize->axes.size()); ++i) {
    const size_t axis = resize->axes.empty() ? i : ResolveAxis(resize->axes[i], from.size());
    if (!resize->scales.empty()) {
      if (axis + 1 == from.size() && resize->scales[i] != 1) return false;
      growth *= resize->scales[i];
    } else if (from[axis] > 0 && to[axis] > 0) {
      growth *= static_cast<double>(to[axis]) / static_cast<double>(from[axis]);
    } else {
      isOpen = isOpen || axis > 0;
    }
  }
  return growth >= 2 || (isOpen && newChannels <= from.back());
}

/// Does what a Resize does to an image with any number of channels.
Value ResizeLike(const Builder& outer, const Layer& layer, Value image) {
  const Builder builder = outer.For(layer);
  auto resize = layer.GetDescriptor().As<ResizeDescriptor>();
  Value sizes = resize.scales.empty() ? layer.GetSource(1) : nullptr;
  if (resize.axes.empty()) resize.axes = AllAxes(RankOf(image));
  for (int64_t i = std::ssize(resize.axes); i-- > 0;) {
    if (ResolveAxis(resize.axes.begin()[i], RankOf(image)) + 1 < RankOf(image)) continue;
    Ints kept = AllAxes(resize.axes.size());
    for (Ints* list : {&kept, &resize.axes, &resize.sizes}) {
      if (!list->empty()) list->erase(list->begin() + i);
    }
    if (!resize.scales.empty()) resize.scales.erase(resize.scales.begin() + i);
    if (sizes != nullptr) sizes = builder.Add(GatherDescriptor{}, {sizes, builder.List(kept)});
  }
  return builder.Add(resize, {image, sizes});
}

/// A convolution of joined channels is the sum of one for each part.
Value Reorder(const Builder& builder, Layer& layer) {
  constexpr size_t kMostParts = 6;
  if (!IsPointwise(layer)) return nullptr;
  Value input = layer.GetSource(0);
  const auto* concat = MadeBy<ConcatDescriptor>(input);
  const bool joinsChannels = concat != nullptr && OnlyReaderOf(*input) != nullptr && HasRanks(input->GetLayer()) &&
                             ResolveAxis(concat->axis, RankOf(input)) == RankOf(input) - 1;
  const Producers parts = joinsChannels ? SourcesOf(input->GetLayer()) : Producers{input};
  const auto isUpsampled = [&](Producer part) { return IsUpsampled(part.slot, ShapeOf(layer.GetSource(1)).front()); };
  const auto hasChannels = [](Producer part) { return ShapeOf(part.slot).back() > 0; };
  if (parts.size() > kMostParts || std::ranges::none_of(parts, isUpsampled) ||
      !std::ranges::all_of(parts, hasChannels) || HasExactSums(layer)) {
    return nullptr;
  }

  // The taps of a Resize add up to 1, so the bias can go before one too.
  Value bias = layer.GetSource(2);
  Value sum = nullptr;
  // The convolutions of whole images come last, since they add what came before as they store.
  for (const bool takesUpsampled : {true, false}) {
    int64_t end = 0;
    for (const Producer part : parts) {
      const int64_t start = std::exchange(end, end + ShapeOf(part.slot).back());
      if (isUpsampled(part) != takesUpsampled) continue;
      Value weights = layer.GetSource(1);
      if (parts.size() > 1) weights = AddFolded(builder, SliceDescriptor{{start}, {end}, {-1}}, {weights});
      Value term = builder.Add(layer.GetDescriptor(), {takesUpsampled ? OperandOf(part.slot) : part.slot, weights,
                                                       std::exchange(bias, nullptr)});
      if (takesUpsampled) term = ResizeLike(builder, part.slot->GetLayer(), term);
      sum = sum != nullptr ? builder.Binary(BinaryOperation::Add, term, sum) : term;
    }
  }
  return sum;
}

}  // namespace

void ConvolveBeforeUpsampling(Network& network) { RewriteLayers(network, Reorder); }

}  // namespace weft
