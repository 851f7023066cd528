// Lays constant weights out as the product kernel reads them, once, at load.
#pragma once

#include <optional>

#include "graph/operation.h"

namespace weft::cpu {

/// A [depth, columns] matrix with any strides, in elements.
struct StridedMatrix {
  int64_t depth;
  int64_t columns;
  int64_t depthStride;
  int64_t columnStride;

  int64_t PackedFloats() const;
};

/// Packed weights are as wide as the input that they multiply, but for large ones of 8 bits, which stay so.
struct WeightForm {
  DataType input = DataType::Float32;
  /// Taken from each weight, so that it fits in a byte. Unless it is 0, a panel of it follows the others.
  int16_t offset = 0;
  /// Whether the input is int16 and the weights are int8.
  bool isHalved = false;
  /// Of 8-bit weights, one for each column or one for all. The offset is then 1, and each column's own follows its
  /// panel.
  const Tensor* zeroPoints = nullptr;
  /// For int8 input: whether two weights of -128 are neighbours, which Target::dotBytes doesn't allow for.
  bool hasLeastPairs = false;

  /// For a product's weights. Nothing if they must be bytes, and aren't constant or don't fit.
  static std::optional<WeightForm> Of(const Operation& product);

  /// Sets what depends on the packed values.
  void Inspect(const Tensor& panels);

  /// The steps of four bytes that this many input channels take.
  int64_t CountSteps(int64_t depth) const;
  /// The bytes that one step takes in a panel.
  int32_t StepBytes() const;
};

/// Each tap is a matrix that starts at one of the offsets.
Tensor Pack(const Tensor& weights, const StridedMatrix& matrix, const Ints& tapOffsets = {0}, WeightForm form = {});

/// A matrix that is to be packed once the whole network is loaded.
struct PendingPack {
  Tensor weights;
  StridedMatrix matrix;
  WeightForm form;
  Tensor* packed;
  /// The owner's form, if it is to inspect the result.
  WeightForm* inspector = nullptr;
};

}  // namespace weft::cpu
