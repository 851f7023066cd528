#include "layers/window.h"

#include <algorithm>

namespace weft {
namespace {

int64_t Entry(const Ints& list, const char* name, size_t axis, size_t count, int64_t least) {
  if (list.empty()) return least;
  Require(list.size() == count, name, " must have ", count, " entries, but is ", list);
  Require(list[axis] >= least && list[axis] <= kMaxWindowValue, name, " must be from ", least, " to ", kMaxWindowValue,
          ", but is ", list);
  return list[axis];
}

template <class D>
Window ReadAxes(const D& descriptor, const Shape& image, const Ints& kernel) {
  Require(image.size() >= 3, "the input must be [batch, ...space, channels], but is ", image);
  const size_t count = image.size() - 2;
  Require(kernel.size() == count, "the window must have ", count, " axes, but is ", kernel);
  Window window(count);
  for (size_t i = 0; i < count; ++i) {
    window[i] = {.input = image[i + 1],
                 .kernel = kernel[i] == kOpen ? kOpen : Entry(kernel, "the window", i, count, 1),
                 .stride = Entry(descriptor.strides, "strides", i, count, 1),
                 .dilation = Entry(descriptor.dilations, "dilations", i, count, 1),
                 .before = Entry(descriptor.padBefore, "padBefore", i, count, 0),
                 .after = Entry(descriptor.padAfter, "padAfter", i, count, 0)};
    Require(descriptor.padding == Padding::Explicit || (window[i].before == 0 && window[i].after == 0),
            "padBefore and padAfter need the padding 'explicit'");
    Require(window[i].Span() <= kMaxWindowValue, "a window with its dilation can span at most ", kMaxWindowValue,
            ", but spans ", window[i].Span());
  }
  return window;
}

void SharePadding(WindowAxis& axis, int64_t total, Padding padding) {
  Require(total <= 2 * kMaxWindowValue, "the padding can be at most ", kMaxWindowValue, " at each end");
  axis.before = std::max<int64_t>(padding == Padding::Same ? total / 2 : total - (total / 2), 0);
  axis.after = total - axis.before;
}

Window Slide(Window window, Padding padding, bool roundUp) {
  for (WindowAxis& axis : window) {
    if (axis.input == kOpen || axis.kernel == kOpen) {
      axis.output = kOpen;
    } else if (padding != Padding::Explicit) {
      axis.output = DivideRoundingUp(axis.input, axis.stride);
      SharePadding(axis, std::max<int64_t>(((axis.output - 1) * axis.stride) + axis.Span() - axis.input, 0), padding);
    } else {
      const int64_t room = axis.input + axis.before + axis.after - axis.Span();
      if (axis.input == 0 && room == -1) {
        // Padding that keeps the size keeps an empty axis too.
        axis.output = 0;
        continue;
      }
      Require(room >= 0 || (roundUp && room > -axis.stride), "a window of ", axis.Span(), " doesn't fit an axis of ",
              axis.input, " padded by ", axis.before, " and ", axis.after);
      axis.output = 1 + (roundUp ? DivideRoundingUp(room, axis.stride) : room / axis.stride);
      if (roundUp && axis.Position(axis.output - 1, 0) >= axis.input) --axis.output;
    }
  }
  return window;
}

Window Spread(Window window, const TransposeConvolutionDescriptor& descriptor) {
  Require(descriptor.outputSize.empty() || descriptor.padding != Padding::Explicit,
          "outputSize needs the padding 'same' or 'sameLower'");
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    axis.output = axis.input;
    if (axis.output == kOpen || axis.kernel == kOpen) {
      axis.input = kOpen;
      continue;
    }
    const int64_t full = ((axis.output - 1) * axis.stride) + axis.Span() +
                         Entry(descriptor.outputPadding, "outputPadding", i, window.size(), 0);
    if (descriptor.padding == Padding::Explicit) {
      axis.input = full - axis.before - axis.after;
      Require(axis.input >= 0, "the padding is more than the output's size, ", full);
    } else {
      axis.input = descriptor.outputSize.empty() ? axis.output * axis.stride
                                                 : Entry(descriptor.outputSize, "outputSize", i, window.size(), 0);
      SharePadding(axis, full - axis.input, descriptor.padding);
    }
  }
  return window;
}

}  // namespace

int64_t WindowAxis::CountTapsBefore(int64_t out, int64_t position) const {
  return std::clamp<int64_t>(DivideRoundingUp(position - Position(out, 0), dilation), 0, kernel);
}

Window WindowOf(const Operation& operation) {
  const Shape& image = operation.InputShape();
  if (const auto* pooling = operation.descriptor.If<PoolingDescriptor>()) {
    Require(std::ranges::count(pooling->window, kOpen) == 0, "the window ", pooling->window, " has a negative size");
    return Slide(ReadAxes(*pooling, image, pooling->window), pooling->padding, pooling->roundUp);
  }
  const Shape& weights = operation.InputShape(1);
  Require(weights.size() == image.size() && weights.size() >= 3,
          "the input must be [batch, ...space, channels] and the weights [outputs, ...kernel, channels], but they are ",
          operation.Input(0).info, " and ", operation.Input(1).info);
  const Ints kernel(weights.begin() + 1, weights.end() - 1);
  if (const auto* convolution = operation.descriptor.If<ConvolutionDescriptor>()) {
    return Slide(ReadAxes(*convolution, image, kernel), convolution->padding, false);
  }
  const auto& transposed = operation.As<TransposeConvolutionDescriptor>();
  return Spread(ReadAxes(transposed, image, kernel), transposed);
}

Shape ImageShape(int64_t batch, const Window& window, int64_t WindowAxis::* size, int64_t channels) {
  Shape shape = {batch};
  for (const WindowAxis& axis : window) shape.push_back(axis.*size);
  shape.push_back(channels);
  return shape;
}

std::vector<WindowTap> TapsInside(const Window& window, const Ints& output) {
  std::vector<WindowTap> taps = {{0, 0}};
  for (size_t i = 0; i < window.size(); ++i) {
    const WindowAxis& axis = window[i];
    const int64_t first = axis.CountTapsBefore(output[i], 0);
    const int64_t end = axis.CountTapsBefore(output[i], axis.input);
    std::vector<WindowTap> extended;
    for (const WindowTap& outer : taps) {
      for (int64_t tap = first; tap < end; ++tap) {
        const int64_t position = axis.Position(output[i], tap);
        extended.push_back({(outer.kernel * static_cast<size_t>(axis.kernel)) + static_cast<size_t>(tap),
                            (outer.pixel * static_cast<size_t>(axis.input)) + static_cast<size_t>(position)});
      }
    }
    taps = std::move(extended);
  }
  return taps;
}

Shape OutputSizes(const Window& window) {
  Shape sizes;
  for (const WindowAxis& axis : window) sizes.push_back(axis.output);
  return sizes;
}

}  // namespace weft
