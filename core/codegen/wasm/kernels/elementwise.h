// A program on its own, over the rows and columns of a matrix.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

struct ElementwiseSpec {
  /// May be kArgument.
  int32_t columns;
};

struct ElementwiseArguments {
  int32_t rows;
  int32_t columns;
  Destination destination;
};

void Emit(Function& f, const ElementwiseSpec& spec, const Program& program);

}  // namespace weft::codegen
