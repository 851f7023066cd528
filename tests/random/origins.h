#pragma once

#include "interpreter.h"

namespace weft::testing {

/// Holds an optimized network to what it says of the written one: the tensor that each layer makes, and the layer
/// after which each product is named. Empty if all is true.
std::string FindFalseOrigin(const Network& written, const OptimizedNetwork& optimized, const Tensors& inputs);

}  // namespace weft::testing
