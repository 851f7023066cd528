#pragma once

#include "weft/descriptor.h"

namespace weft {

/// Of a Transpose or Permute layer, in Transpose's sense and with the default spelled out. Throws if it is not valid.
Ints PermutationOf(const Descriptor& descriptor, size_t rank);

}  // namespace weft
