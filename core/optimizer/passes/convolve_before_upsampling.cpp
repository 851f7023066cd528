#include <algorithm>

#include "graph/exact_filters.h"
#include "layers/window.h"
#include "optimizer/passes.h"
#include "optimizer/support/rewriting.h"

namespace weft {
namespace {

bool IsPointwise(const Layer& layer) {
  const auto* convolution = layer.GetDescriptor().If<ConvolutionDescriptor>();
  if (convolution == nullptr || convolution->groups != 1 || ConstantOf(layer.GetSource(1)) == nullptr) return false;
  return std::ranges::all_of(WindowOf(Operation(layer)), [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.before == 0 && axis.after == 0;
  });
}

/// Blending its sums would round them where blending its inputs may not.
bool HasExactSums(const Layer& convolution) {
  const Tensor& weights = convolution.GetSource(1)->known;
  return weights.info.type != DataType::Float32 || weights.info.ElementCount() == 0 ||
         HasExactFilter(weights.Elements<const float>(), static_cast<size_t>(weights.info.shape.front()), false);
}

/// If a Resize that nothing else reads makes the image larger, its descriptor for any number of channels.
std::optional<ResizeDescriptor> UpsamplingOf(Value image) {
  const auto* given = MadeBy<ResizeDescriptor>(image);
  if (given == nullptr || OnlyReaderOf(*image) == nullptr || !HasFixedFields(image->GetLayer()) ||
      !HasRanks(image->GetLayer()) || given->coordinates == ResizeCoordinates::Region ||
      given->aspect != ResizeAspect::Stretch) {
    return {};
  }
  const Shape& input = ShapeOf(OperandOf(image));
  ResizeDescriptor resize = *given;
  if (resize.axes.empty()) resize.axes = AllAxes(input.size());
  double growth = 1;
  for (size_t i = resize.axes.size(); i-- > 0;) {
    const size_t axis = ResolveAxis(resize.axes[i], input.size());
    const double scale = resize.sizes.empty() ? resize.scales[i]
                                              : static_cast<double>(resize.sizes[i]) / static_cast<double>(input[axis]);
    if (!(scale > 0)) return {};
    growth *= scale;
    if (axis + 1 < input.size()) continue;
    if (scale != 1) return {};
    const auto entry = static_cast<ptrdiff_t>(i);
    resize.axes.erase(resize.axes.begin() + entry);
    if (resize.sizes.empty()) resize.scales.erase(resize.scales.begin() + entry);
    if (!resize.sizes.empty()) resize.sizes.erase(resize.sizes.begin() + entry);
  }
  return growth >= 2 ? std::optional(resize) : std::nullopt;
}

Value Reorder(const Builder& builder, Layer& layer) {
  if (!IsPointwise(layer) || HasExactSums(layer)) return nullptr;
  Value input = layer.GetSource(0);
  const auto convolve = [&](Value image, Value weights, Value bias) {
    return builder.Add(layer.GetDescriptor(), {image, weights, bias});
  };
  // The taps of a Resize add up to 1, so the bias can go first too.
  if (const auto resize = UpsamplingOf(input)) {
    return builder.For(input->GetLayer())
        .Add(*resize, {convolve(OperandOf(input), layer.GetSource(1), layer.GetSource(2))});
  }

  // A convolution of joined channels is the sum of one for each part.
  const auto* concat = MadeBy<ConcatDescriptor>(input);
  if (concat == nullptr || OnlyReaderOf(*input) == nullptr || input->GetLayer().GetNumInputSlots() != 2 ||
      ResolveAxis(concat->axis, RankOf(input)) != RankOf(input) - 1 || !HasRanks(input->GetLayer())) {
    return nullptr;
  }
  const int64_t boundary = ShapeOf(OperandOf(input)).back();
  const auto weightsOf = [&](size_t part) {
    const SliceDescriptor channels{{part == 0 ? 0 : boundary}, {part == 0 ? boundary : INT32_MAX}, {-1}};
    return AddFolded(builder, channels, {layer.GetSource(1)});
  };
  for (const size_t part : {0, 1}) {
    Value large = OperandOf(input, part);
    const auto resize = UpsamplingOf(large);
    if (!resize || boundary == kOpen) continue;
    Value upsampled =
        builder.For(large->GetLayer()).Add(*resize, {convolve(OperandOf(large), weightsOf(part), nullptr)});
    return builder.Binary(BinaryOperation::Add,
                          convolve(OperandOf(input, 1 - part), weightsOf(1 - part), layer.GetSource(2)), upsampled);
  }
  return nullptr;
}

}  // namespace

void ConvolveBeforeUpsampling(Network& network) { RewriteLayers(network, Reorder); }

}  // namespace weft
