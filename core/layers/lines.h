#pragma once

#include <functional>

#include "graph/operation.h"

namespace weft {

/// A fixed shape seen as [outer, length, inner], around the axes from `first` up to but not including `last`.
struct Lines {
  Lines(const Shape& shape, size_t first, size_t last);

  int64_t outer;
  int64_t length;
  int64_t inner;
};

/// For reference kernels: lets a function rewrite each line of values in turn.
void TransformLines(Reals& values, const Lines& lines, const std::function<void(Reals& line)>& transform);

}  // namespace weft
