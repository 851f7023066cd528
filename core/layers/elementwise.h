#pragma once

#include "graph/operation.h"

namespace weft {

/// For LayerDefinition::inferShapes: the first input's shape.
void KeepShape(Operation& operation);
/// For LayerDefinition::inferShapes: the shape that all inputs broadcast to.
void BroadcastInputs(Operation& operation);

/// Throws unless an optional input, such as a bias, broadcasts to the output without enlarging it.
void RequireFitsOutput(const Operation& operation, size_t input);

/// With the function's defaults applied.
double AlphaOf(const ActivationDescriptor& activation);
double BetaOf(const ActivationDescriptor& activation);

}  // namespace weft
