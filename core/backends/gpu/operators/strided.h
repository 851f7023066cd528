#pragma once

#include <functional>

#include "backends/gpu/kernel.h"

namespace weft::gpu {

/// Where each element of a result of `sizes` is found in another tensor.
struct Strided {
  Sizes sizes;
  Sizes strides;
  Size offset = 0;

  /// The same in as few axes as possible.
  Strided Simplified() const;
  /// Whether each four of the result's elements are four of the other's, or are all one of them.
  bool KeepsFours() const;
  bool RepeatsFours() const;
  /// An expression for the other's index, given the result's as `i`.
  std::string IndexOf(wgsl::Shader& shader) const;
};

/// Those that Kernel::LaidOutReader follows.
Sizes LaidOutStridesOf(const Kernel& kernel, const Tensor& tensor);

/// For Operator::define. `reader` names the other tensor's function for so many lanes.
std::string DefineStrided(Kernel& kernel, DataType type, const Strided& strided, Lanes lanes,
                          const std::function<std::string(Lanes)>& reader);

}  // namespace weft::gpu
