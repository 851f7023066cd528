// Depthwise convolution and pooling: a row of outputs in which each channel reads only its own.
#pragma once

#include "codegen/wasm/program.h"
#include "codegen/wasm/row_tiles.h"
#include "codegen/wasm/tap_rows.h"

namespace weft::codegen {

enum class WindowFunction : int32_t { WeightedSum, Average, Maximum };

struct ChannelwiseSpec {
  RowSpec row;
  WindowFunction function;
  /// These three may be kArgument. The strides are in elements, and pixels may overlap in the input.
  int32_t channels;
  int32_t inputStride;
  int32_t outputStride;
  /// The kernel's rows, in all its planes.
  int32_t tapRows;
  /// 1 or kArgument.
  int32_t tapPlanes;
  /// For an average: whether padded cells count, and how many of them follow the input.
  int32_t countsPadding;
  int32_t paddingAfter;
  /// A DataType. For a maximum it may be int8, uint8 or int16, and each channel is then a word of 4 bytes of those.
  int32_t type;
};

struct ChannelwiseArguments {
  /// Both at the first tap row that falls inside the input. Weights are in panels, as a product's are.
  Address input;
  Address weights;
  Address bias;
  int32_t middlePixels;
  int32_t channels;
  TapRowArguments tapRows;
  /// For an average: how many rows count.
  float averagedRows;
  Destination destination;
};

/// A word of the lowest numbers that a maximum can give.
float LowestWordOf(DataType type);

int ChannelwiseTilePixels(const Target& target);

void Emit(Function& f, const ChannelwiseSpec& spec, const Program& program);

}  // namespace weft::codegen
