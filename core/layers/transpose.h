#pragma once

#include "weft/descriptor.h"

namespace weft {

/// Of a Transpose or Permute layer, in Transpose's sense and with the default spelled out. Throws if it is not valid.
Ints PermutationOf(const Descriptor& descriptor, size_t rank);

/// Takes [batch, cells, block, ..., channels], with a pair for each spatial axis, to [...blocks, batch, ...cells,
/// channels].
Ints SpaceToBatchPermutation(size_t spatialAxes);

}  // namespace weft
