// For lowerings that repeat a step, as often as a tensor's size says.
#pragma once

#include <functional>

#include "formats/onnx/node.h"

namespace weft::onnx {

struct RoundScope {
  /// Adds layers to the round.
  Composer c;
  /// An int64 scalar, from 0.
  Value number;
  Values carried;
  /// A tensor from outside, as the round can read it.
  std::function<Value(Value)> take;
};

/// Gives the next carried values, which keep their shapes, and then any results to stack along a new first axis.
using RoundBuilder = std::function<Values(const RoundScope&)>;

/// Gives what the last round carries, and then the stacks. A few rounds are written out, so that they fuse and can run
/// on the GPU, and more become a Loop.
Values Repeat(const Node& node, Value count, const Values& initial, const RoundBuilder& build);
/// The same where a count that is open at load is mostly 1, as in a decoder's steps. Such runs skip the Loop.
Values RepeatMostlyOnce(const Node& node, Value count, const Values& initial, const RoundBuilder& build);

}  // namespace weft::onnx
