// Products with weights that stay narrow. Few rows each widen them for themselves, in registers. For many, a few
// panels at a time are written out as floats, for the product kernel.
#pragma once

#include "codegen/wasm/kernels/narrow_weights.h"
#include "codegen/wasm/kernels/prepared_rows.h"

namespace weft::codegen {

struct BlockProductSpec {
  WeightFormat weights;
  /// How the input is written as whole numbers. If the count of digits is 0, the kernel multiplies floats.
  DigitsSpec digits;
  /// How many panels it goes down side by side.
  int32_t streams;
  /// How many of each panel's columns are stored.
  int32_t columns;
  int32_t hasBias;

  int32_t PreparedRowBytes() const;
};

struct BlockProductArguments {
  WeightAddresses weights;
  /// In each stream.
  int32_t panels;
  /// Rows with no gaps between them.
  Address input;
  /// The input's rows again: as digits for integer weights, or scaled for float16 ones.
  Address prepared;
  int32_t rows;
  Address bias;
  Destination destination;
};

void Emit(Function& f, const BlockProductSpec& spec, const Program& program);

struct WideningSpec {
  WeightFormat weights;
  int32_t streams;
};

struct WideningArguments {
  WeightAddresses weights;
  /// In each stream.
  int32_t panels;
  Address floats;
};

void Emit(Function& f, const WideningSpec& spec, const Program& program);

}  // namespace weft::codegen
