#pragma once

#include "layers/lines.h"

namespace weft {

/// The length of a Fourier layer's transform, or kOpen.
int64_t FourierLength(const Operation& operation);

/// The signals in its input or output, as whole numbers and not parts.
Lines SignalsOf(const Operation& operation, const Shape& shape);

/// The cosine and sine of `turn` parts in `whole` of a circle.
std::pair<double, double> RootOfUnity(int64_t turn, int64_t whole);

}  // namespace weft
