#pragma once

#include <vector>

#include "base/shape.h"

namespace weft {

/// A strided copy between two tensors. Layers that only rearrange elements say what they do as a list of these,
/// which every backend can carry out.
struct Move {
  struct Side {
    const Tensor* tensor;
    /// In elements. A source's strides may be zero or negative.
    int64_t offset = 0;
    Ints strides;
  };

  Shape sizes;
  Side from;
  Side to;
  /// Keeps alive a source that is not one of the layer's tensors, such as the value to pad with.
  std::shared_ptr<const Tensor> ownedSource;

  /// The same move in as few loops as possible, and at least one.
  Move Simplified() const;
  /// Whether it moves nothing, or each element onto itself, as for a cache that grows in place.
  bool IsIdle() const;
  void Execute() const;
};

/// All of a tensor, in its own order.
Move::Side Whole(const Tensor& tensor);

}  // namespace weft
