#pragma once

#include <map>
#include <string>

#include "weft/network.h"

namespace weft::ahead {

/// What is known of the inputs before any run.
struct FixedInputs {
  /// By the input's name.
  std::map<std::string, Shape> shapes;
  /// By the dimension's name. An open first axis is 1 unless something else gives its size.
  std::map<std::string, int64_t> dimensions;
  /// By the input's name. These are no longer inputs.
  std::map<std::string, Tensor> constants;
};

/// A copy in which every input has a fixed shape or is a constant. Where that decides an If or a Loop, the layers that
/// it would run take its place.
Network Specialize(const Network& network, const FixedInputs& inputs);

}  // namespace weft::ahead
