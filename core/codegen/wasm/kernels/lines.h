// Reductions, softmax and layer normalization: passes over each line of a matrix.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

enum class LineFunction : int32_t {
  /// These five give one result for each line. A mean is the sum over `count`.
  Sum,
  Mean,
  Maximum,
  Minimum,
  Product,
  /// Where, as int32, a line's first maximum is, or its first NaN.
  PlaceOfMaximum,
  /// The least that is not a NaN, unless all are, and where it first is.
  LeastNumber,
  PlaceOfLeastNumber,
  /// These two multiply the input by `factor` first.
  Softmax,
  LogSoftmax,
  /// Attention's softmax, on rows: it leaves the division for later, and writes each row's divisor to `reciprocals`.
  /// That is NaN if the row's largest element is further from 0 than `factor`.
  UnscaledSoftmax,
  /// It takes the length of a line from `count`.
  LayerNormalization,
  RmsNormalization,
};

/// Each addition rounds to the size of the sum so far, so a sum of more steps than this is taken in blocks.
inline constexpr int kStepsPerBlock = 256;
/// The elements of a row that one step takes.
inline constexpr int kLineStep = 4 * kLanes;

struct LinesSpec {
  LineFunction function;
  /// Whether the lines are the matrix's columns, and not its rows.
  int32_t linesAreColumns;
  /// May be kArgument.
  int32_t columns;
  int32_t hasBlocks = 0;
};

struct LinesArguments {
  Rows input;
  int32_t rows;
  int32_t columns;
  float factor;
  float count;
  float epsilon;
  Address reciprocals;
  /// One more element for every row of an unscaled softmax, or 0 for none.
  Address sink;
  Destination destination;
};

void Emit(Function& f, const LinesSpec& spec, const Program& program);

}  // namespace weft::codegen
