// Sums with trained weights are rounded in ways that nothing can rely on. Sums with weights that a person chose, to
// count pixels or to find edges, come out exact, and a comparison or a floor after them needs that.
#pragma once

#include <cstddef>
#include <span>

namespace weft {

/// Whether the weights of any one of `count` outputs are all multiples of 1/256, or all of one size. Each output's
/// weights are neighbours, unless they are interleaved with the others'.
bool HasExactFilter(std::span<const float> weights, size_t count, bool areInterleaved);

}  // namespace weft
