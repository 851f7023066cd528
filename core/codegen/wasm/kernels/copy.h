// Strided copies, in two nested loops around a run of bytes or a transposed block.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

enum class CopyKind : int32_t {
  /// Each step copies a run of bytes.
  Runs,
  /// Each step fills a run with one element.
  Fills,
  /// Elements of up to 4 bytes that are neighbours along the inner loop in the output, and the outer one in the input.
  Transposition,
};

struct CopySpec {
  CopyKind kind;
  int32_t elementBytes;
  /// May be kArgument for runs of at least a vector.
  int32_t runBytes;
  /// For a transposition: each loop's count, or 4 if it is more.
  int32_t outerBlock;
  int32_t innerBlock;
  /// 4 or 8, if a list of indices says which step along the inner loop each run is copied from.
  int32_t indexBytes;
};

struct CopyArguments {
  Address from;
  Address to;
  int32_t runBytes;
  /// Strides are in bytes.
  int32_t outerCount;
  int32_t outerFromStride;
  int32_t outerToStride;
  int32_t innerCount;
  int32_t innerFromStride;
  int32_t innerToStride;
  /// Negative ones count back from the start of the outer loop's next step.
  Address indices;
};

void Emit(Function& f, const CopySpec& spec, const Program& program);

}  // namespace weft::codegen
