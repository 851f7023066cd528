// Which layers a chain can be made of.
#pragma once

#include "weft/layer.h"

namespace weft::fusion {

/// Whether a layer is not, and, or or xor, on bools.
bool IsLogic(const Layer& layer);
/// Whether a layer can be a link of a chain.
bool IsChainable(const Layer& layer);
/// Whether a layer only appends channels of zeros, so that a chain can read its input in its place.
bool IsChannelPad(const Layer& layer);

}  // namespace weft::fusion
