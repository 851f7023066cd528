#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

// Samples one image at a list of points. The four pixels around a point are the lanes of one vector.

struct GridSampleSpec {
  /// May be kArgument.
  int32_t channels;
  int32_t isNearest;
  /// Whether points outside the image take its border, and not zeros.
  int32_t takesBorder;
  /// Whether a point is a row and a column, which need no scale.
  int32_t asIndices;
};

/// Each pair is for x, then y.
struct GridSampleArguments {
  Address image;
  /// As many as a pixel has channels.
  Address zeros;
  Address points;
  int32_t count;
  int32_t channels;
  int32_t width;
  std::array<float, 2> lastPixel;
  /// A point is at pixel (coordinate + 1) * scale - margin.
  std::array<float, 2> scale;
  float margin;
  Destination destination;
};

void Emit(Function& f, const GridSampleSpec& spec, const Program& program);

}  // namespace weft::codegen
