#include "backends/accelerated/panels.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "backends/accelerated/moves.h"
#include "codegen/kernels/product.h"

namespace weft::accelerated {

using codegen::kLanes;
using codegen::kPanelColumns;
using Words [[gnu::aligned(1), gnu::may_alias]] = uint32_t __attribute__((vector_size(16)));
using Halves = int16_t __attribute__((vector_size(16)));
using Bytes [[gnu::aligned(1), gnu::may_alias]] = int8_t __attribute__((vector_size(8)));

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

/// Four steps of a column whose weights are neighbours.
template <class Weight>
[[gnu::always_inline]] inline Words ReadFourSteps(const Weight* from) {
  if constexpr (sizeof(Weight) == 1) {
    return std::bit_cast<Words>(__builtin_convertvector(*reinterpret_cast<const Bytes*>(from), Halves));
  } else {
    return *reinterpret_cast<const Words*>(from);
  }
}

/// Four steps of four such columns.
template <class Weight>
[[gnu::always_inline]] inline void PackSquare(const Weight* from, size_t columnStride, uint32_t* to) {
  constexpr size_t kStep = kPanelColumns;
  const Words a = ReadFourSteps(from);
  const Words b = ReadFourSteps(from + columnStride);
  const Words c = ReadFourSteps(from + (2 * columnStride));
  const Words d = ReadFourSteps(from + (3 * columnStride));
  const Words abFirst = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Words abLast = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Words cdFirst = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Words cdLast = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  *reinterpret_cast<Words*>(to) = __builtin_shufflevector(abFirst, cdFirst, 0, 1, 4, 5);
  *reinterpret_cast<Words*>(to + kStep) = __builtin_shufflevector(abFirst, cdFirst, 2, 3, 6, 7);
  *reinterpret_cast<Words*>(to + (2 * kStep)) = __builtin_shufflevector(abLast, cdLast, 0, 1, 4, 5);
  *reinterpret_cast<Words*>(to + (3 * kStep)) = __builtin_shufflevector(abLast, cdLast, 2, 3, 6, 7);
}

/// One tap of one panel. Returns where the next goes.
template <class Weight>
uint32_t* PackTap(const Weight* from, const StridedMatrix& matrix, size_t columns, uint32_t* to) {
  constexpr size_t kPerStep = sizeof(Weight) == sizeof(uint32_t) ? 1 : 2;
  const auto depth = static_cast<size_t>(matrix.depth);
  const auto depthStride = static_cast<size_t>(matrix.depthStride);
  const auto columnStride = static_cast<size_t>(matrix.columnStride);
  size_t k = 0;
  constexpr size_t kPerSquare = kLanes * kPerStep;
  for (; depthStride == 1 && columns == kPanelColumns && k + kPerSquare <= depth; k += kPerSquare) {
    for (size_t c = 0; c < columns; c += kLanes) PackSquare(from + (c * columnStride), columnStride, to + c);
    from += kPerSquare;
    to += size_t{kLanes} * kPanelColumns;
  }
  for (; k < depth; k += kPerStep, from += kPerStep * depthStride, to += kPanelColumns) {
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

Address SchedulePack(Schedule& schedule, const Tensor& weights, int64_t offset, const StridedMatrix& matrix) {
  const Address panels = schedule.Scratch(matrix.PackedFloats());
  SchedulePack(schedule, Skip(AddressOf(weights), offset), matrix, panels, /*areColumnsFixed=*/true);
  return panels;
}

void ScheduleIntegerPack(Schedule& schedule, Address source, const StridedMatrix& matrix, Address panels) {
  const int64_t steps = DivideRoundingUp(matrix.depth, 2);
  // After an odd depth, the last step's second weights are zeros.
  if (matrix.depth % 2 != 0) ScheduleFill(schedule, 0, panels, steps * RoundUp(matrix.columns, kPanelColumns));
  for (int64_t column = 0; column < matrix.columns; column += kPanelColumns) {
    for (const int64_t second : {0, 1}) {
      const Shape sizes = {(matrix.depth + 1 - second) / 2, std::min<int64_t>(matrix.columns - column, kPanelColumns)};
      ScheduleCopy(
          schedule, Skip(source, (column * matrix.columnStride) + (second * matrix.depthStride), sizeof(int16_t)),
          Skip(panels, (2 * column * steps) + second, sizeof(int16_t)),
          {.sizes = sizes, .strides = {{2 * matrix.depthStride, matrix.columnStride}, {int64_t{2} * kPanelColumns, 2}}},
          /*isFixed=*/true, sizeof(int16_t));
    }
  }
}

}  // namespace weft::accelerated
