// Winograd's method mixes all the pixels of a tile, so an output's rounding error grows with pixels that it doesn't
// depend on. These two kernels find the outputs near which some pixels are far louder than others, as at the edge of a
// region of zeros, beside a huge fill or around a NaN, and compute those again as plain sums.
#pragma once

#include "codegen/wasm/program.h"
#include "codegen/wasm/tap_rows.h"

namespace weft::codegen {

/// A pixel's loudness is the sum of the squares of its channels, each times its gain. It is infinite in place of NaN.
struct LoudnessSpec {
  int32_t depth;
};

struct LoudnessArguments {
  Address input;
  Address gains;
  Address loudness;
  int32_t pixels;
};

void Emit(Function& f, const LoudnessSpec& spec, const Program& program);

struct RepairSpec {
  int32_t depth;
  int32_t outputs;
  /// Of the filter.
  int32_t height;
  int32_t width;
  int32_t dilation;
  /// How many pixels of a row may be mixed into one output.
  int32_t mixedPixels;
  int32_t hasBias;
};

/// For neighbouring outputs of one row.
struct RepairArguments {
  int32_t pixels;
  /// Of the first pixel that may be mixed into the first output. The places beside the image hold NaN.
  Address loudness;
  int32_t loudnessRows;
  int32_t loudnessStride;
  /// Both at the first tap row that falls inside the input. Weights are in panels, as a product's are.
  Address input;
  Address weights;
  Address bias;
  TapRowArguments tapRows;
  /// Where in an input row the first output's first tap is, and how long that row is.
  int32_t firstColumn;
  int32_t columns;
  Destination destination;
};

void Emit(Function& f, const RepairSpec& spec, const Program& program);

}  // namespace weft::codegen
