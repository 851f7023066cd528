#include "layers/resize.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"
#include "codegen/wasm/kernels/blend.h"
#include "layers/lines.h"

namespace weft::cpu {
namespace {

/// Up to this many taps have their addresses and weights held in registers.
constexpr size_t kMostHeldTaps = 4;

/// A longer axis, as in a recording, has its taps listed in stretches, or not at all where the kernel can find them.
constexpr int64_t kMostListedOutputs = 1 << 14;

/// Whether the axis is the last, so that vectors must take neighbouring outputs along it.
bool IsAlongRows(const ResizeAxis& axis, const Lines& lines) {
  return lines.inner == 1 && axis.tapsPerOutput <= kMostHeldTaps && axis.size <= kMostListedOutputs;
}

/// Also sets what the spec says of the weights.
Address ListTaps(Schedule& schedule, const Operation& operation, ResizeAxis axis, int64_t columns,
                 codegen::BlendSpec& spec) {
  std::vector<codegen::BlendTap> taps;
  taps.reserve(static_cast<size_t>(axis.size) * axis.tapsPerOutput);
  for (int64_t first = 0; first < axis.size; first += kMostListedOutputs) {
    ListResizeTaps(operation, axis, first, std::min(first + kMostListedOutputs, axis.size));
    for (size_t i = 0; const double weight : axis.weights) {
      taps.push_back({Narrow(axis.sources[i] * columns * kFloatBytes), static_cast<float>(weight)});
      // The kernel takes a first tap without weight for an output that lies outside the input.
      codegen::BlendTap& firstTap = taps[taps.size() - 1 - (i++ % axis.tapsPerOutput)];
      if (firstTap.weight == 0 && taps.back().weight != 0) std::swap(firstTap, taps.back());
      // Whole numbers blend exactly where the weights are halves, quarters and so on.
      if (std::floor(weight * 0x1p8) != weight * 0x1p8) spec.keepsFlat = 1;
    }
  }
  if (axis.tapsPerOutput > kMostHeldTaps) spec.taps = kArgument;
  // A kernel that works along rows reads the taps of whole vectors.
  if (spec.isAlongRows != 0) taps.resize(taps.size() + (codegen::kLanes * axis.tapsPerOutput));
  return schedule.Table(std::as_bytes(std::span(taps)));
}

void ScheduleAxis(Schedule& schedule, const Operation& operation, const ResizeAxis& axis, Address input,
                  const Lines& lines, const Sink& sink) {
  if (schedule.IsMeasuring()) return;
  const auto count = static_cast<int64_t>(axis.tapsPerOutput);
  const bool isAlongRows = IsAlongRows(axis, lines);
  const int32_t findsTaps = axis.slope && axis.size > kMostListedOutputs ? 1 : 0;
  codegen::BlendSpec spec{.taps = Narrow(count),
                          .columns = SpecSize(sink.stride, sink.isStrideFixed),
                          .keepsFlat = findsTaps,
                          .findsTaps = findsTaps,
                          .isAlongRows = isAlongRows ? 1 : 0};
  const Address table = findsTaps != 0 ? schedule.Table(std::as_bytes(std::span(&*axis.slope, 1)))
                                       : ListTaps(schedule, operation, axis, lines.inner, spec);
  const int64_t tapsPerRow = findsTaps != 0 || isAlongRows ? 0 : count;
  const Kernel* kernel = schedule.KernelFor(spec, sink.program);
  // Along rows, a call's rows share the reading of the taps, and must all stay in L1.
  constexpr int64_t kRowsAtOnce = 8;
  const int64_t step = isAlongRows ? kRowsAtOnce : RowsPerCall(lines.inner);
  const int64_t blocks = isAlongRows ? 1 : lines.outer;
  const int64_t rows = isAlongRows ? lines.outer : axis.size;
  for (int64_t block = 0; block < blocks; ++block) {
    for (int64_t row = 0; row < rows; row += step) {
      schedule.Call(kernel, codegen::BlendArguments{
                                .input = Skip(input, (isAlongRows ? row : block) * lines.length * lines.inner),
                                .table = Skip(table, row * tapsPerRow, sizeof(codegen::BlendTap)),
                                .taps = Narrow(count),
                                .firstRow = Narrow(row),
                                .lastInput = Narrow(lines.length - 1),
                                .rows = Narrow(std::min(rows - row, step)),
                                .columns = Narrow(sink.stride),
                                .destination = sink.At((block * rows) + row)});
    }
  }
  constexpr int64_t kCyclesToFindTaps = 32;
  schedule.Barrier(lines.outer * axis.size * (((lines.inner + 8) * count) + (4 * kCyclesToFindTaps * findsTaps)) / 4);
}

void CopyAlongAxis(Schedule& schedule, const Operation& operation, ResizeAxis axis, Address input, const Lines& lines,
                   Address output) {
  if (schedule.IsMeasuring()) return;
  ListResizeTaps(operation, axis, 0, axis.size);
  ScheduleGather(schedule, input, output, lines, schedule.Table(std::as_bytes(std::span(axis.sources))), axis.size,
                 sizeof(int64_t));
}

}  // namespace

void PlanResize(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const std::vector<ResizeAxis> axes = ResizeAxesOf(operation, /*listsTaps=*/false);
  Shape shape = operation.InputShape();
  Address input = AddressOf(operation.Input());
  const auto elementBytes = static_cast<int>(SizeOf(operation.InputType()));
  if (axes.empty()) {
    return ScheduleCopy(schedule, input, outlet.OpenPlain(), {.sizes = {Volume(shape)}, .strides = {{1}, {1}}},
                        /*isFixed=*/false, elementBytes);
  }
  // An outer axis is the cheaper one to do on the larger tensor, which in shrinking is the input.
  const bool shrinks = axes.back().size < shape[axes.back().axis];
  const Shape& declared = operation.layer->GetOutputSlot().GetTensorInfo().shape;
  for (size_t i = 0, left = axes.size(); left-- > 0; ++i) {
    const ResizeAxis& axis = axes[shrinks ? left : i];
    Lines lines(shape, axis.axis, axis.axis + 1);
    shape[axis.axis] = axis.size;
    const bool isAlongRows = IsAlongRows(axis, lines);
    const int64_t columns = isAlongRows ? axis.size : lines.inner;
    const bool isFixed = !declared.empty() && Volume(declared, axis.axis + (isAlongRows ? 0 : 1)) != kOpen;
    const int64_t floats = DivideRoundingUp(Volume(shape) * elementBytes, kFloatBytes);
    const Sink sink = left == 0
                          ? outlet.Open(columns, isFixed)
                          : Sink{.address = schedule.Scratch(floats), .stride = columns, .isStrideFixed = isFixed};
    if (operation.InputType() == DataType::Float32) {
      ScheduleAxis(schedule, operation, axis, input, lines, sink);
    } else {
      lines.inner *= elementBytes;
      CopyAlongAxis(schedule, operation, axis, input, lines, sink.address);
    }
    input = sink.address;
  }
}

}  // namespace weft::cpu
