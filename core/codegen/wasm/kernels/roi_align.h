#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

// Pools one box. For each bin it lists the rows and the columns to read, each with a weight, and then goes through
// their pairs. In an average, neighbouring samples share those taps, so each pixel is read once.

/// The fields are as in RoiAlignDescriptor.
struct RoiAlignSpec {
  /// May be kArgument.
  int32_t channels;
  int32_t isMax;
  int32_t samples;
  int32_t halfPixel;
  int32_t nearest;
};

/// An offset into the image, and a weight.
inline constexpr int kRoiTapBytes = 8;

struct RoiAxis {
  /// Of the box's first edge on this axis. The other is two floats on.
  Address edges;
  int32_t bins;
  int32_t pixels;
  int32_t pixelBytes;
  /// Scratch memory for one bin's taps.
  Address taps;
};

struct RoiAlignArguments {
  Address images;
  int32_t imageBytes;
  /// Of the box's index among the images.
  Address image;
  int32_t channels;
  float scale;
  RoiAxis rows;
  RoiAxis columns;
  Destination destination;
};

void Emit(Function& f, const RoiAlignSpec& spec, const Program& program);

}  // namespace weft::codegen
