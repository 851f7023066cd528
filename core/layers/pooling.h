#pragma once

#include "layers/window.h"

namespace weft {

/// What an average divides by along one axis, at one output.
int64_t CountAveragedCells(const WindowAxis& axis, int64_t output, bool countPadding);

/// Whether an image's pixels are integers of 8 or 16 bits that fill whole words of 4 bytes. Kernels pool those as they
/// are.
bool HasPixelsOfWholeWords(const TensorInfo& image);

}  // namespace weft
