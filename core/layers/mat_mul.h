#pragma once

#include "graph/operation.h"

namespace weft {

/// A MatMul or FullyConnected layer as a batch of [rows, depth] by [depth, columns] products. Strides are in elements.
struct MatrixProduct {
  Shape batch;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  bool transposeA;
  bool transposeB;
  /// Each input's leading axes, which broadcast to `batch`.
  Shape batchOfA;
  Shape batchOfB;

  /// How many matrices apart the entries along each batch axis are, for A and for B.
  LoopNest BatchLoops() const;
};

MatrixProduct MatrixProductOf(const Operation& operation);

}  // namespace weft
