// The sliding window that convolution and pooling share.
#pragma once

#include <vector>

#include "graph/operation.h"

namespace weft {

/// One spatial axis, with its padding resolved. Output o, tap t reads the input at o * stride + t * dilation - before.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t before = 0;
  int64_t after = 0;

  int64_t Span() const { return ((kernel - 1) * dilation) + 1; }
  int64_t Position(int64_t out, int64_t tap) const { return (out * stride) + (tap * dilation) - before; }
  bool Contains(int64_t position) const { return position >= 0 && position < input; }
  int64_t CountTapsBefore(int64_t out, int64_t position) const;
};
using Window = std::vector<WindowAxis>;

/// Of a Convolution or Pooling layer. That of a TransposeConvolution is the window of the convolution that it is the
/// gradient of: `input` is the layer's output, and `output` its input.
Window WindowOf(const Operation& operation);

/// [batch, ...one size for each axis, channels].
Shape ImageShape(int64_t batch, const Window& window, int64_t WindowAxis::* size, int64_t channels);

struct WindowTap {
  /// Row-major positions in the kernel, and among the pixels of the input.
  size_t kernel;
  size_t pixel;
};

/// For reference kernels: the taps of one output that fall inside the input.
std::vector<WindowTap> TapsInside(const Window& window, const Ints& output);
Shape OutputSizes(const Window& window);

}  // namespace weft
