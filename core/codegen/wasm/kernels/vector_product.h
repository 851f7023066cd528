// A vector times a matrix that is read where it lies. Packing it first would take longer than the product.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

struct VectorProductSpec {
  /// Whether the matrix is [columns, depth], and not [depth, columns].
  int32_t isTransposed;
  /// These two may be kArgument.
  int32_t depth;
  int32_t columns;
  int32_t hasBias;
};

struct VectorProductArguments {
  Address vector;
  Rows matrix;
  Address bias;
  int32_t depth;
  int32_t columns;
  Destination destination;
};

void Emit(Function& f, const VectorProductSpec& spec, const Program& program);

}  // namespace weft::codegen
