// Convolution and matrix product: a row of pixels times panels of weights, a few pixels by 8 channels at a time.
#pragma once

#include "codegen/wasm/program.h"
#include "codegen/wasm/row_tiles.h"
#include "codegen/wasm/tap_rows.h"

namespace weft::codegen {

/// Weights come in panels of this many output channels, laid out as [tap row, tap, step, output channel].
inline constexpr int kPanelColumns = 8;
inline constexpr int kPanelStepBytes = kPanelColumns * kFloatBytes;
/// Tiles of one or two pixels cover up to this many panels at once.
inline constexpr int kMostPanelsPerTile = 4;

/// Of the inner loop, in a long run, unless the engine hoists loads.
inline constexpr int kStepsPerTurn = 4;
/// Each new page stalls a run of reads, and several runs share those stalls.
inline constexpr int kAheadStreams = 4;

struct ProductSpec {
  RowSpec row;
  /// The steps of one tap. A step is 4 bytes of input: a float, two int16 or four bytes.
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
  /// A DataType. For integers, the sums and the bias are int32.
  int32_t inputType;
  /// Whether each weight is stored less an offset, so that it fits in a byte.
  int32_t hasOffset;
  /// Whether that offset is also multiplied by an int32 of each column.
  int32_t hasColumnOffsets;
  /// Whether two weights of -128 are neighbours.
  int32_t hasLeastPairs;
  /// Of a panel: kPanelStepBytes, or half of that where the weights for int16 are int8.
  int32_t stepBytes;
  /// Whether whole tiles touch the weights that come next, a little in each turn of their loop. WebAssembly has no
  /// prefetch, but the processor fetches ahead of such a run of reads, while the tile's arithmetic goes on.
  int32_t touchesAhead;
};

struct ProductArguments {
  /// These three are at the first tap row that falls inside the input.
  Address input;
  Address weights;
  /// A panel in which every weight is the offset.
  Address offsets;
  Address columnOffsets;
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
  Address ahead;
  int32_t aheadStreamBytes;
  int32_t aheadBytesPerTurn;
  Destination destination;
};

/// How many pixels a tile has, for a product with this many output channels.
int ProductTilePixels(const Target& target, int64_t columns, DataType input = DataType::Float32);

void Emit(Function& f, const ProductSpec& spec, const Program& program);

}  // namespace weft::codegen
