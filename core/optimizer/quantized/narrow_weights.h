#pragma once

#include "weft/layer.h"

namespace weft {

/// Whether the layer widens large constant weights for products that can do so themselves. It must then not be folded.
bool WidensNarrowWeights(const Layer& layer);

}  // namespace weft
