// The weights of a Convolution, FullyConnected or MatMul layer, which may be narrower than the numbers they stand for.
#pragma once

#include "graph/operation.h"

namespace weft {

/// The inputs after the bias.
inline constexpr size_t kWeightScale = 3;
inline constexpr size_t kWeightZeroPoint = 4;

/// Whether they are float16 for a float32 input, or have a scale or a zero point.
bool HasNarrowWeights(const Operation& product);
inline bool WidensToFloats(const Operation& product) {
  return product.InputType() == DataType::Float32 && HasNarrowWeights(product);
}

/// For LayerDefinition::inferTypes. `inferPlain` is for products that have neither integer sums nor narrow weights.
void InferProductTypes(Operation& product, void (*inferPlain)(Operation&));
void CheckWeightParameters(const Operation& product);

/// The numbers that they stand for.
Reals ReadWeights(const Operation& product);
Tensor WeightsAsFloats(const Operation& product);

/// For a MatMul, its weights must be one matrix.
size_t OutputAxisOfWeights(const Layer& product);

/// Whether weights of this shape take enough memory to be worth widening in every run. A filter is used at many pixels,
/// which makes memory count for less than speed.
inline bool IsWorthKeepingNarrow(const Shape& weights) {
  return Volume(weights) >= 1 << (weights.size() == 2 ? 16 : 19);
}

}  // namespace weft
