// A view only multiplies and divides sizes. So with a prime of its own standing in for each open dimension, plain
// arithmetic tells exactly which axes a view joins and splits, whatever the dimensions turn out to be.
#pragma once

#include "optimizer/support/rewriting.h"

namespace weft {

class ViewAlgebra {
 public:
  /// The tensors are all those whose shapes take part.
  explicit ViewAlgebra(std::initializer_list<const OutputSlot*> tensors);

  /// The tensor's shape with a new prime for each open dimension. Nothing if it has no rank, or a tensor is empty.
  std::optional<Shape> StandIn(const OutputSlot* tensor);
  /// What a view makes of such a shape. Nothing for another layer, or if that is not known until the network runs.
  static std::optional<Shape> After(const Layer& view, const std::optional<Shape>& input);

  /// A view that takes the input from one such shape to another. Null if none says that for all sizes.
  Value AddView(const Builder& builder, Value input, const Shape& from, const Shape& to) const;

 private:
  bool IsOpen(int64_t size) const;

  Ints fixedSizes_;
  Ints primes_;
};

/// The items without the 1s.
Shape WithoutUnits(Shape shape);

}  // namespace weft
