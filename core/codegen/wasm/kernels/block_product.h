// Products with weights of 4 or 8 bits that stay packed. A panel is laid out as those of the product kernel, with
// 32 bits of a column in each step.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

struct BlockProductSpec {
  int32_t bits;
  int32_t blockSize;
  int32_t blocks;
  /// Whether it multiplies one row of the input by the weights. If not, it writes them out as panels of floats.
  int32_t multiplies;
};

struct BlockProductArguments {
  Address weights;
  /// Panels with two steps for each block: what a weight is multiplied by, and what is then added.
  Address scales;
  Address input;
  Address unpacked;
  int32_t columns;
  Destination destination;
};

void Emit(Function& f, const BlockProductSpec& spec, const Program& program);

}  // namespace weft::codegen
