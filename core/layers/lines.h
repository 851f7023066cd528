#pragma once

#include <functional>

#include "graph/operation.h"

namespace weft {

/// A fixed shape seen as [outer, length, inner], around the axes from `first` up to but not including `last`.
struct Lines {
  Lines(const Shape& shape, size_t first, size_t last);

  /// How many lines there are, or 0 if they are empty.
  int64_t Count() const { return length == 0 ? 0 : outer * inner; }
  /// The position in the tensor of a line's element.
  size_t At(int64_t line, int64_t index) const {
    return static_cast<size_t>((((line / inner * length) + index) * inner) + (line % inner));
  }

  int64_t outer;
  int64_t length;
  int64_t inner;
};

/// For reference kernels: lets a function rewrite each line of values in turn.
void TransformLines(Reals& values, const Lines& lines, const std::function<void(Reals& line)>& transform);

}  // namespace weft
