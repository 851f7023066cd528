#pragma once

#include <array>

#include "backends/cpu/scheduling/schedule.h"
#include "codegen/wasm/tap_rows.h"
#include "layers/window.h"

namespace weft::cpu {

/// A batch of channels-last images, with a window that slides over them. One-dimensional ones have a height of 1.
struct WindowedImage {
  Address address = Address::None;
  int64_t batch = 1;
  /// Through a volume, for three spatial axes.
  WindowAxis z;
  WindowAxis y;
  WindowAxis x;
  /// How far apart pixels are, in elements.
  int64_t channels = 1;
  bool isWidthFixed = true;
  bool areChannelsFixed = true;
  size_t elementBytes = kFloatBytes;

  int64_t PixelBytes() const { return channels * static_cast<int64_t>(elementBytes); }

  int64_t CountTaps() const { return z.kernel * y.kernel * x.kernel; }
  /// The rows of outputs, in all planes of all images.
  int64_t CountLines() const { return batch * z.output * y.output; }

  /// The kernel's rows that fall inside the image, for one line of outputs.
  struct TapRows {
    /// Counted through all the kernel's planes.
    int64_t first;
    /// The input's row for the first of them.
    Address input;
    codegen::TapRowArguments arguments;
  };
  /// `weightBytes` is what one row of the kernel takes.
  TapRows TapRowsAt(int64_t line, int64_t weightBytes) const;
};

/// Whether each output reads just one place along the axis.
bool AlwaysHasOneTap(const WindowAxis& axis);

/// Whether a layer's images and kernel are one pixel wide, as in 1-D models from TensorFlow. They then count as rows.
bool IsOneColumn(const Operation& operation);

/// The input of a Convolution, TransposeConvolution or Pooling layer.
WindowedImage ImageOf(const Operation& operation);

/// Copies the image between columns of `value`, so that no tap falls outside a row.
void PadEdges(Schedule& schedule, WindowedImage& image, float value);
/// The same, only for a large kernel. Edge tiles are spelled out, so the code grows with the square of its padding.
void PadWideEdges(Schedule& schedule, WindowedImage& image, float value);

}  // namespace weft::cpu
