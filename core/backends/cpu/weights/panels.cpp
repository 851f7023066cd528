#include "backends/cpu/weights/panels.h"

#include <algorithm>

#include "backends/cpu/operators/moves.h"
#include "codegen/wasm/kernels/product.h"

namespace weft::cpu {

using codegen::kPanelColumns;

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

}  // namespace weft::cpu
