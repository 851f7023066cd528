#pragma once

#include "layers/window.h"

namespace weft {

/// What an average divides by along one axis, at one output.
int64_t CountAveragedCells(const WindowAxis& axis, int64_t output, bool countPadding);

}  // namespace weft
