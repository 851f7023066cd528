#pragma once

#include "codegen/wasm/function.h"

namespace weft::codegen {

/// Neighbouring floats that are handled together.
struct Chunk {
  Int column;
  /// In vectors.
  int width;
  /// Fewer than the vectors hold only at the end of a row.
  Int lanes;

  bool IsFull() const { return lanes.AsConstant() == width * kLanes; }
  Int ByteOffset() const { return column * kFloatBytes; }
  /// The values, with zeros in the lanes past the end of the row.
  Vec Masked(Function& f, const Vec& values) const;
};

/// Covers `count` floats with chunks of `width` vectors, and then narrower ones.
void ForEachChunk(Function& f, const Int& count, int width, Callback<void(const Chunk&)> body);

}  // namespace weft::codegen
