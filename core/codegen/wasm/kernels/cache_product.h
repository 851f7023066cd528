// A decoder's step: the few queries of one group of heads against a cache, which is read once, in order, where it lies.
//
// It takes two entries at a time, one from each half of the cache. The processor fetches ahead for two such streams,
// where two neighbouring entries of 128 floats were read at less than half the speed.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

inline constexpr int kMostCacheProductRows = 4;

struct CacheProductSpec {
  /// 1 for the dot product of each row with each key. 0 for the sum of the values, weighted by each row.
  int32_t isOfKeys;
  int32_t rows;
  int32_t features;
  /// Whether the cache is float16.
  int32_t isNarrow;
  /// In elements. These two may be kArgument.
  int32_t rowStride;
  int32_t cacheStride;
};

struct CacheProductArguments {
  Address rows;
  int32_t rowStride;
  Address cache;
  int32_t cacheStride;
  /// How many keys or values there are.
  int32_t length;
  /// Half of that, rounded down.
  int32_t half;
  /// Sums of values are kept in its output on the way, so that must hold floats.
  Destination destination;
};

void Emit(Function& f, const CacheProductSpec& spec, const Program& program);

}  // namespace weft::codegen
