#include "backends/gpu/operators/window.h"

#include "layers/window.h"

namespace weft::gpu {
namespace {

// A position before the start wraps to a huge one, so one comparison tests both ends.
constexpr const char* kTaps = R"(
  for (var t = 0u; t < $kernel; t++) {
    let position = at$n * $stride + t * $dilation - $before;
    let isInside = isInside & (position < $input);
    let pixel = pixel * $input + min(position, $input - 1u);
    let tap = tap * $kernel + t;
    $inner
  })";
/// Only every stride-th tap reaches an output.
constexpr const char* kTransposedTaps = R"(
  for (var j = 0u; j < ($kernel + $stride - 1u) / $stride; j++) {
    let t = (at$n + $before) % $stride + j * $stride;
    let position = (at$n + $before) / $stride - j;
    let isInside = isInside & (position < $input) & (t < $kernel);
    let pixel = pixel * $input + min(position, $input - 1u);
    let tap = tap * $kernel + min(t, $kernel - 1u);
    $inner
  })";

Padding PaddingOf(const Descriptor& descriptor) {
  if (const auto* pooling = descriptor.If<PoolingDescriptor>()) return pooling->padding;
  if (const auto* convolution = descriptor.If<ConvolutionDescriptor>()) return convolution->padding;
  return descriptor.As<TransposeConvolutionDescriptor>().padding;
}

}  // namespace

std::vector<WindowSizes> WindowSizesOf(const Operation& operation) {
  const Layer& layer = *operation.layer;
  const bool isPooling = layer.GetType() == LayerType::Pooling;
  const bool isExplicit = PaddingOf(operation.descriptor) == Padding::Explicit;
  const Shape& image = layer.GetSource(0)->GetTensorInfo().shape;
  std::vector<WindowSizes> sizes;
  for (const WindowAxis& axis : WindowOf(operation)) {
    const size_t index = sizes.size() + 1;
    const bool isKernelFixed = isPooling || layer.GetSource(1)->GetTensorInfo().shape[index] != kOpen;
    const bool isFixed = isKernelFixed && image[index] != kOpen;
    sizes.push_back({.input = Size::FixedIf(isFixed, axis.input),
                     .output = Size::FixedIf(isFixed, axis.output),
                     .kernel = Size::FixedIf(isKernelFixed, axis.kernel),
                     .stride = axis.stride,
                     .dilation = axis.dilation,
                     .before = Size::FixedIf(isFixed || isExplicit, axis.before),
                     .after = Size::FixedIf(isFixed || isExplicit, axis.after)});
  }
  return sizes;
}

std::string ForEachTap(wgsl::Shader& shader, const std::vector<WindowSizes>& window, const std::string& body,
                       bool isTransposed) {
  std::string coordinates = "var rest = center;\n";
  std::string loops = body;
  for (size_t index = window.size(); index-- > 0;) {
    const WindowSizes& axis = window[index];
    const std::string n = std::to_string(index);
    coordinates += shader.Fill("let at$n = rest % $output; rest /= $output;\n",
                               {{"n", n}, {"output", isTransposed ? axis.input : axis.output}});
    loops = shader.Fill(isTransposed ? kTransposedTaps : kTaps, {{"n", n},
                                                                 {"kernel", axis.kernel},
                                                                 {"stride", axis.stride},
                                                                 {"dilation", axis.dilation},
                                                                 {"before", axis.before},
                                                                 {"input", isTransposed ? axis.output : axis.input},
                                                                 {"inner", loops}});
  }
  return coordinates + "let pixel = rest; let tap = 0u; let isInside = true;" + loops;
}

}  // namespace weft::gpu
