#pragma once

#include "graph/operation.h"

namespace weft {

/// The least and the greatest of some whole numbers.
struct IntegerBounds {
  double min;
  double max;

  bool Contains(const IntegerBounds& other) const { return min <= other.min && other.max <= max; }
  bool operator==(const IntegerBounds&) const = default;
};

/// Of an integer type.
IntegerBounds BoundsOf(DataType type);
/// What a Quantize clamps to.
IntegerBounds BoundsOf(const QuantizeDescriptor& quantize);

/// Whether a Convolution, MatMul or FullyConnected layer multiplies small integers into int32 sums.
inline bool IsIntegerProduct(const Operation& operation) { return operation.InputType() == DataType::Int16; }
/// For LayerDefinition::inferTypes of such a layer.
void InferIntegerProduct(Operation& operation);

}  // namespace weft
