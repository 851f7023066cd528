#pragma once

#include "weft/network.h"

namespace weft {

/// The same layers in the same order, with equal names, descriptors, declared infos and connections.
bool AreEqual(const Network& a, const Network& b);

}  // namespace weft
