#include "layers/lines.h"

namespace weft {

Lines::Lines(const Shape& shape, size_t first, size_t last)
    : outer(Volume(shape, 0, first)), length(Volume(shape, first, last)), inner(Volume(shape, last)) {}

void TransformLines(Reals& values, const Lines& lines, const std::function<void(Reals&)>& transform) {
  if (values.empty()) return;
  Reals line(static_cast<size_t>(lines.length));
  const auto stride = static_cast<size_t>(lines.inner);
  for (Indexer at({lines.outer, lines.inner}); at; ++at) {
    double* first = values.data() + (at[0] * lines.length * lines.inner) + at[1];
    for (size_t i = 0; i < line.size(); ++i) line[i] = first[i * stride];
    transform(line);
    for (size_t i = 0; i < line.size(); ++i) first[i * stride] = line[i];
  }
}

}  // namespace weft
