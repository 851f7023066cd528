#include "backends/accelerated/panels.h"

#include <algorithm>
#include <cstring>

#include "backends/accelerated/moves.h"
#include "codegen/kernels/product.h"

namespace weft::accelerated {

using codegen::kPanelColumns;

int64_t StridedMatrix::PackedFloats() const { return depth * RoundUp(columns, kPanelColumns); }

void Pack(const float* source, const StridedMatrix& matrix, float* panels, int64_t panelDepth) {
  const auto depth = static_cast<size_t>(matrix.depth);
  const auto depthStride = static_cast<size_t>(matrix.depthStride);
  const auto columnStride = static_cast<size_t>(matrix.columnStride);
  for (int64_t first = 0; first < matrix.columns; first += kPanelColumns) {
    const auto count = static_cast<size_t>(std::min<int64_t>(matrix.columns - first, kPanelColumns));
    const float* from = source + (first * matrix.columnStride);
    float* to = panels + (first * panelDepth);
    for (size_t k = 0; k < depth; ++k, from += depthStride, to += kPanelColumns) {
      if (count == kPanelColumns && columnStride == 1) {
        std::memcpy(to, from, codegen::kPanelStepBytes);
        continue;
      }
      for (size_t c = 0; c < kPanelColumns; ++c) to[c] = c < count ? from[c * columnStride] : 0;
    }
  }
}

Tensor Pack(const float* source, const StridedMatrix& matrix) {
  Tensor panels({.shape = {matrix.PackedFloats()}});
  panels.Allocate();
  Pack(source, matrix, panels.Elements<float>().data(), matrix.depth);
  return panels;
}

void SchedulePack(Schedule& schedule, Address source, const StridedMatrix& matrix, Address panels) {
  const int64_t whole = matrix.columns / kPanelColumns;
  const Ints from = {kPanelColumns * matrix.columnStride, matrix.depthStride, matrix.columnStride};
  const Ints to = {kPanelColumns * matrix.depth, kPanelColumns, 1};
  ScheduleCopy(schedule, source, panels, {.sizes = {whole, matrix.depth, kPanelColumns}, .strides = {from, to}},
               /*isFixed=*/true);
  ScheduleCopy(schedule, Skip(source, whole * from[0]), Skip(panels, whole * to[0]),
               {.sizes = {1, matrix.depth, matrix.columns % kPanelColumns}, .strides = {from, to}}, /*isFixed=*/true);
}

}  // namespace weft::accelerated
