// Convolution and matrix product: a row of pixels times panels of weights, a few pixels by 8 channels at a time.
#pragma once

#include "codegen/program.h"
#include "codegen/row_tiles.h"
#include "codegen/tap_rows.h"

namespace weft::codegen {

/// Weights come in panels of this many output channels, laid out as [tap row, tap, step, output channel].
inline constexpr int kPanelColumns = 8;
inline constexpr int kPanelStepBytes = kPanelColumns * kFloatBytes;
/// Tiles of one or two pixels cover up to this many panels at once.
inline constexpr int kMostPanelsPerTile = 4;

struct ProductSpec {
  RowSpec row;
  /// The steps of one tap. A step is 4 bytes of input: a float, or with `isInteger` two int16.
  /// It and the strides may be kArgument. The first two are in bytes.
  int32_t depth;
  int32_t pixelStride;
  int32_t panelStride;
  int32_t outputStride;
  /// 1, or kArgument for a kernel of several rows or planes.
  int32_t tapRows;
  int32_t tapPlanes;
  /// What a call may be given: whole panels in multiples of this, or none if it is 0, and then a narrower one.
  int32_t panelMultiple;
  int32_t lastPanelColumns;
  int32_t hasBias;
  /// The sums and the bias are then int32.
  int32_t isInteger;
};

struct ProductArguments {
  /// Both at the first tap row that falls inside the input.
  Address input;
  Address weights;
  Address bias;
  int32_t middlePixels;
  int32_t wholeColumns;
  /// The whole panels, divided by kMostPanelsPerTile and rounded down.
  int32_t panelsPerStream;
  int32_t hasLastPanel;
  TapRowArguments tapRows;
  int32_t depth;
  int32_t pixelStride;
  int32_t panelStride;
  Destination destination;
};

/// How many pixels a tile has, for a product with this many output channels.
int ProductTilePixels(const Target& target, int64_t columns, bool isInteger = false);

void Emit(Function& f, const ProductSpec& spec, const Program& program);

}  // namespace weft::codegen
