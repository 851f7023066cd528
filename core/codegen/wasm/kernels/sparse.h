// A matrix product that skips zero weights. Those are scattered, so vectors run along pixels: a tile is transposed, so
// that each weight that is left multiplies whole vectors, and then transposed back.
#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

inline constexpr int kMostSparseVectors = 12;

struct SparseSpec {
  int32_t depth;
  int32_t columns;
  /// A tile is this many vectors of this many pixels, which is 4 unless there are fewer in all.
  int32_t vectors;
  int32_t pixelsPerVector;
};

/// For each column in turn: one with its bias and the number of its weights, then one with each weight and its row.
struct SparseEntry {
  float value;
  int32_t number;
};

struct SparseArguments {
  Address input;
  Address entries;
  /// Room for one tile's inputs and outputs, each rounded up to 4 channels.
  Address scratch;
  Destination destination;
};

void Emit(Function& f, const SparseSpec& spec, const Program& program);

}  // namespace weft::codegen
