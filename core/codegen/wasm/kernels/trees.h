#pragma once

#include "codegen/wasm/function.h"
#include "codegen/wasm/program.h"

namespace weft::codegen {

// Takes each row down several trees at once, with no branch on a feature, and adds their leaves to the row's sums.

/// A place in a tree. A node's two children lie side by side, and a leaf leads back to itself.
struct TreePlace {
  /// A double fills both words, and a float the second. A leaf has a NaN of either kind, which no feature is at most,
  /// and in the first word the byte offset of its values.
  uint32_t threshold[2];
  /// In bytes from the start of the row.
  int32_t feature;
  /// In bytes from here. A feature that is at most the threshold leads one place further.
  int32_t next;
};

struct TreesSpec {
  /// How many are walked together.
  int32_t trees;
  int32_t elementBytes;
  int32_t leafBytes;
};

struct TreesArguments {
  Address input;
  int32_t inputStride;
  Address sums;
  int32_t sumsStride;
  int32_t rows;
  /// Of the first tree. The others' follow it.
  Address root;
  /// How many times to walk that many trees, one lot after another.
  int32_t lots;
  /// No tree is deeper.
  int32_t depth;
  Address leaves;
  /// All ones to add to the sums, or 0 to start them.
  int32_t keptBits;
};

void Emit(Function& f, const TreesSpec& spec, const Program& program);

}  // namespace weft::codegen
