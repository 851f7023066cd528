#pragma once

#include <array>

#include "backends/accelerated/schedule.h"
#include "layers/window.h"

namespace weft::accelerated {

/// A batch of channels-last images, with a window that slides over them. One-dimensional ones have a height of 1.
struct WindowedImage {
  Address address = 0;
  int64_t batch = 1;
  WindowAxis y;
  WindowAxis x;
  /// How far apart pixels are, in elements.
  int64_t channels = 1;
  bool isWidthFixed = true;
  bool areChannelsFixed = true;
  size_t elementBytes = kFloatBytes;

  int64_t PixelBytes() const { return channels * static_cast<int64_t>(elementBytes); }

  /// The kernel's rows that fall inside the image, for one row of outputs.
  struct TapRows {
    int64_t first;
    int64_t count;
    /// The input's row for the first of them.
    Address input;
  };
  TapRows TapRowsAt(int64_t image, int64_t outputRow) const;
  int32_t TapRowStrideBytes() const { return Narrow(y.dilation * x.input * PixelBytes()); }
};

/// Whether a layer's images and kernel are one pixel wide, as in 1-D models from TensorFlow. They then count as rows.
bool IsOneColumn(const Operation& operation);

/// The input of a Convolution, TransposeConvolution or Pooling layer.
WindowedImage ImageOf(const Operation& operation);

/// Edge tiles are spelled out, so the code would grow with the square of a large kernel's padding. Such an image is
/// copied, between columns of `value`.
void PadWideEdges(Schedule& schedule, WindowedImage& image, float value);
bool HasWideEdges(const WindowAxis& x);

}  // namespace weft::accelerated
