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

/// Of the elements of an integer tensor, which has some.
IntegerBounds BoundsOf(const Tensor& integers);

/// An int8 whose subtraction makes all of a product's constant weights int8, if there is one. It is 0 if it can be.
std::optional<int16_t> FindOffsetIntoInt8(const Tensor& weights);

/// What Dequantize gives. The parameters may be null.
Reals DequantizeElements(const Tensor& integers, const Tensor* scale, const Tensor* zeroPoint);

inline bool IsByte(DataType type) { return type == DataType::Int8 || type == DataType::Uint8; }

/// Whether a Convolution, MatMul or FullyConnected layer multiplies small integers into int32 sums.
bool IsIntegerProduct(const Operation& operation);
/// For LayerDefinition::inferTypes of such a layer.
void InferIntegerProduct(Operation& operation);

}  // namespace weft
