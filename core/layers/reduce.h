#pragma once

#include "graph/operation.h"

namespace weft {

/// The shape of a Reduce layer's result if it kept its dimensions.
Shape ReducedShape(const Operation& operation);

}  // namespace weft
