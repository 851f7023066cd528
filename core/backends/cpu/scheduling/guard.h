#pragma once

#include "weft/tensor.h"

namespace weft::cpu {

/// Kernels can't fail, so a value that CpuRef would refuse is looked for before they run.
struct Guard {
  enum class Kind : uint8_t {
    None,
    /// The values must be indices into an axis of `size` elements.
    Indices,
    /// The same, but none may count from the end.
    Positions,
    /// The values must be lengths of sequences that have room for `size` steps.
    Lengths,
    Divisors,
  };

  /// Throws as CpuRef would.
  void Check() const;

  Kind kind = Kind::None;
  /// Of int32 or int64.
  const Tensor* values = nullptr;
  int64_t size = 0;
};

}  // namespace weft::cpu
