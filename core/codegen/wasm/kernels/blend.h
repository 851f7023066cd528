// Resizing along one axis: each row of the output is a weighted sum of a few rows of the input.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

struct BlendSpec {
  /// These two may be kArgument. One tap is taken to have the weight 1.
  int32_t taps;
  int32_t columns;
  /// Whether equal finite inputs give that very value, though the weights were rounded and may not add up to 1.
  int32_t keepsFlat;
  /// Whether it works out two linear taps for each row, as a table for millions of rows would outweigh the tensors.
  int32_t findsTaps;
  /// Whether it resizes each row instead, so that the taps are those of each column. Their number must be fixed.
  int32_t isAlongRows;
};

struct BlendTap {
  /// Of the input's row, in bytes.
  int32_t offset;
  float weight;
};

struct BlendArguments {
  Address input;
  /// The BlendTaps of each row in turn, or the ResizeSlope by which it finds them.
  Address table;
  int32_t taps;
  /// For finding them.
  int32_t firstRow;
  /// Along the axis that is resized.
  int32_t lastInput;
  int32_t rows;
  int32_t columns;
  Destination destination;
};

void Emit(Function& f, const BlendSpec& spec, const Program& program);

}  // namespace weft::codegen
