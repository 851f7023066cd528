#pragma once

#include "codegen/wasm/function.h"

namespace weft::codegen {

/// The rows of a window that fall inside the input, for one row of outputs.
struct TapRowArguments {
  /// In each plane.
  int32_t rows;
  int32_t rowStride;
  int32_t planes;
  /// The bytes from the end of one plane's rows to the start of the next one's.
  int32_t inputGap;
  int32_t weightGap;
};

struct TapRows {
  /// The address of a TapRowArguments.
  Int arguments;
  /// 1 or kArgument.
  int32_t rows;
  int32_t planes;
  /// The addresses of the input and the weights for the filter's first row.
  Int input;
  Int weights;
  /// The size of the weights for one row of the filter.
  Int weightBytes;
};

void ForEachTapRow(Function& f, const TapRows& taps, Callback<void(const Int& input, const Int& weights)> body);

}  // namespace weft::codegen
