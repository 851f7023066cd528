// Cuts a row of outputs into tiles of a few pixels. The tiles at the edges leave out the taps that fall in the padding,
// and are spelled out in the code. Those between are loops, so that one kernel serves many widths.
#pragma once

#include <optional>
#include <span>

#include "codegen/wasm/function.h"
#include "layers/window.h"

namespace weft::codegen {

/// What a kernel builds in of a row: its window and its padded edges. The length between the edges is an argument.
struct RowSpec {
  int32_t kernel = 1;
  int32_t stride = 1;
  int32_t dilation = 1;
  int32_t before = 0;
  /// The outputs that come before and after the middle, and the inputs that there are for them.
  int32_t head = 0;
  int32_t tail = 0;
  int32_t inputs = 0;
  /// The largest tile.
  int32_t tilePixels = 0;
  /// Bit n is set if the middle may need tiles of n pixels.
  int32_t middleTiles = 0;
};

struct RowPlan {
  RowSpec spec;
  /// The kernel's argument. A row without edges may be cut into several calls, at multiples of the largest tile.
  int32_t middlePixels;
};

/// With `isFixed` the code is for this width alone, and otherwise for all that are wide enough.
RowPlan PlanRow(const WindowAxis& axis, int tilePixels, bool isFixed);

struct Tile {
  /// How many pixels after `firstInput` a tap reads, or nothing if it falls in the padding.
  std::optional<int> InputOffset(int pixel, int tap) const;

  const RowSpec* row;
  int pixels;
  Int firstOutput;
  Int firstInput;
  /// Of tap 0 of pixel 0, and of the end of the input, relative to `firstInput`.
  int start;
  int end;
};

void ForEachTile(Function& f, const RowSpec& row, const Int& middlePixels, Callback<void(const Tile&)> body);

}  // namespace weft::codegen
