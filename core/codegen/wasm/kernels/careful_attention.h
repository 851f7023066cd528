// Attention's quick kernels add the mask to every score and multiply every value, so a NaN behind the mask spreads.
// This one looks at their results, and works out again, one key at a time, each row that is not finite.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

struct CarefulAttentionSpec {
  int32_t hasMask;
  int32_t hasSoftcap;
  int32_t hasSink;
  int32_t isSoftmaxSafe;
  /// Whether the keys and values are float16.
  int32_t isNarrow;
};

struct CarefulAttentionArguments {
  Rows queries;
  Rows keys;
  Rows values;
  Rows mask;
  Rows results;
  /// 1, or 0 if one element of the mask serves every key.
  int32_t maskStep;
  Address sink;
  /// Room for a float for each key.
  Address scores;
  int32_t rows;
  int32_t keyCount;
  /// The first query sees the keys up to this one, and each further query one more.
  int32_t reach;
  int32_t features;
  int32_t valueFeatures;
  float scale;
  float softcap;
  /// The bounds of a mask that hides a key, and of one that takes the place of its score.
  float hides;
  float replaces;
};

void Emit(Function& f, const CarefulAttentionSpec& spec, const Program& program);

}  // namespace weft::codegen
