#include "backends/accelerated/panels.h"

#include <algorithm>
#include <cstring>

#include "backends/accelerated/moves.h"
#include "codegen/kernels/product.h"

namespace weft::accelerated {

using codegen::kPanelColumns;

namespace {

/// Four bytes of a column: one step.
template <class Weight>
uint32_t ReadStep(const Weight* from, size_t depthStride, bool hasSecond) {
  if constexpr (sizeof(Weight) == sizeof(uint32_t)) {
    return *from;
  } else {
    return static_cast<uint16_t>(*from) | (hasSecond ? static_cast<uint32_t>(from[depthStride]) << 16 : 0);
  }
}

/// One tap of one panel. Returns where the next goes.
template <class Weight>
uint32_t* PackTap(const Weight* from, const StridedMatrix& matrix, size_t columns, uint32_t* to) {
  constexpr size_t kPerStep = sizeof(Weight) == sizeof(uint32_t) ? 1 : 2;
  const auto depth = static_cast<size_t>(matrix.depth);
  const auto depthStride = static_cast<size_t>(matrix.depthStride);
  const auto columnStride = static_cast<size_t>(matrix.columnStride);
  for (size_t k = 0; k < depth; k += kPerStep, from += kPerStep * depthStride, to += kPanelColumns) {
    if (kPerStep == 1 && columns == kPanelColumns && columnStride == 1) {
      std::memcpy(to, from, codegen::kPanelStepBytes);
      continue;
    }
    for (size_t c = 0; c < columns; ++c) to[c] = ReadStep(from + (c * columnStride), depthStride, k + 1 < depth);
    for (size_t c = columns; c < kPanelColumns; ++c) to[c] = 0;
  }
  return to;
}

}  // namespace

int64_t CountSteps(const Tensor& weights, int64_t depth) {
  return SizeOf(weights.info.type) == kFloatBytes ? depth : DivideRoundingUp(depth, 2);
}

int64_t StridedMatrix::PackedFloats() const { return depth * RoundUp(columns, kPanelColumns); }

Tensor Pack(const Tensor& weights, const StridedMatrix& matrix, const Ints& tapOffsets) {
  Tensor panels(
      {.shape = {RoundUp(matrix.columns, kPanelColumns), std::ssize(tapOffsets), CountSteps(weights, matrix.depth)}});
  panels.Allocate();
  uint32_t* next = panels.Elements<uint32_t>().data();
  const size_t size = SizeOf(weights.info.type);
  for (int64_t first = 0; first < matrix.columns; first += kPanelColumns) {
    const auto columns = static_cast<size_t>(std::min<int64_t>(matrix.columns - first, kPanelColumns));
    for (const int64_t offset : tapOffsets) {
      const std::byte* from = weights.Data() + (static_cast<size_t>(offset + (first * matrix.columnStride)) * size);
      if (size == 4) next = PackTap(reinterpret_cast<const uint32_t*>(from), matrix, columns, next);
      if (size == 2) next = PackTap(reinterpret_cast<const int16_t*>(from), matrix, columns, next);
      if (size == 1) next = PackTap(reinterpret_cast<const int8_t*>(from), matrix, columns, next);
    }
  }
  return panels;
}

void SchedulePack(Schedule& schedule, Address source, const StridedMatrix& matrix, Address panels,
                  bool areColumnsFixed) {
  // With open columns the last panel always goes a column at a time, so that no width needs a kernel of its own.
  const int64_t whole = std::max<int64_t>(matrix.columns - (areColumnsFixed ? 0 : 1), 0) / kPanelColumns;
  const Ints from = {kPanelColumns * matrix.columnStride, matrix.depthStride, matrix.columnStride};
  const Ints to = {kPanelColumns * matrix.depth, kPanelColumns, 1};
  ScheduleCopy(schedule, source, panels, {.sizes = {whole, matrix.depth, kPanelColumns}, .strides = {from, to}},
               /*isFixed=*/true);
  const Ints order = areColumnsFixed ? Ints{1, 2} : Ints{2, 1};
  const Shape rest = {1, matrix.depth, matrix.columns - (whole * kPanelColumns)};
  ScheduleCopy(schedule, Skip(source, whole * from[0]), Skip(panels, whole * to[0]),
               {.sizes = Permuted(rest, order), .strides = {Permuted(from, order), Permuted(to, order)}},
               /*isFixed=*/true);
}

}  // namespace weft::accelerated
