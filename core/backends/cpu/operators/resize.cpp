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

/// Also sets what the spec says of the weights.
Address ListTaps(Schedule& schedule, const Operation& operation, ResizeAxis axis, int64_t columns,
                 codegen::BlendSpec& spec) {
  std::vector<codegen::BlendTap> taps;
  taps.reserve(static_cast<size_t>(axis.size) * axis.tapsPerOutput);
  bool hasWeights = false;
  for (int64_t first = 0; first < axis.size; first += kMostListedOutputs) {
    ListResizeTaps(operation, axis, first, std::min(first + kMostListedOutputs, axis.size));
    for (size_t i = 0; const double weight : axis.weights) {
      taps.push_back({Narrow(axis.sources[i] * columns * kFloatBytes), static_cast<float>(weight)});
      // The kernel takes a first tap without weight for an output that lies outside the input.
      codegen::BlendTap& firstTap = taps[taps.size() - 1 - (i++ % axis.tapsPerOutput)];
      if (firstTap.weight == 0 && taps.back().weight != 0) std::swap(firstTap, taps.back());
      // Whole numbers blend exactly where the weights are halves, quarters and so on.
      if (std::floor(weight * 0x1p8) != weight * 0x1p8) spec.keepsFlat = 1;
      hasWeights = hasWeights || weight != 1;
    }
  }
  if (axis.tapsPerOutput > kMostHeldTaps || (axis.tapsPerOutput == 1 && hasWeights)) spec.taps = kArgument;
  return schedule.Table(std::as_bytes(std::span(taps)));
}

void ScheduleAxis(Schedule& schedule, const Operation& operation, const ResizeAxis& axis, Address input,
                  const Lines& lines, const Sink& sink) {
  if (schedule.IsMeasuring()) return;
  const auto count = static_cast<int64_t>(axis.tapsPerOutput);
  const int32_t findsTaps = axis.slope && axis.size > kMostListedOutputs ? 1 : 0;
  codegen::BlendSpec spec{.taps = Narrow(count),
                          .columns = SpecSize(lines.inner, sink.isStrideFixed),
                          .keepsFlat = findsTaps,
                          .findsTaps = findsTaps};
  const Address table = findsTaps != 0 ? schedule.Table(std::as_bytes(std::span(&*axis.slope, 1)))
                                       : ListTaps(schedule, operation, axis, lines.inner, spec);
  const int64_t tapsPerRow = findsTaps != 0 ? 0 : count;
  const Kernel* kernel = schedule.KernelFor(spec, sink.program);
  const int64_t step = RowsPerCall(lines.inner);
  for (int64_t outer = 0; outer < lines.outer; ++outer) {
    for (int64_t row = 0; row < axis.size; row += step) {
      schedule.Call(kernel, codegen::BlendArguments{.input = Skip(input, outer * lines.length * lines.inner),
                                                    .table = Skip(table, row * tapsPerRow, sizeof(codegen::BlendTap)),
                                                    .taps = Narrow(count),
                                                    .firstRow = Narrow(row),
                                                    .lastInput = Narrow(lines.length - 1),
                                                    .rows = Narrow(std::min(axis.size - row, step)),
                                                    .columns = Narrow(lines.inner),
                                                    .destination = sink.At((outer * axis.size) + row)});
    }
  }
  constexpr int64_t kCyclesToFindTaps = 32;
  schedule.Barrier(lines.outer * axis.size * (((lines.inner + 8) * count) + (4 * kCyclesToFindTaps * findsTaps)) / 4);
}

}  // namespace

void PlanResize(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const std::vector<ResizeAxis> axes = ResizeAxesOf(operation, /*listsTaps=*/false);
  Shape shape = operation.InputShape();
  Address input = AddressOf(operation.Input());
  if (axes.empty()) {
    return ScheduleCopy(schedule, input, outlet.OpenPlain(), {.sizes = {Volume(shape)}, .strides = {{1}, {1}}},
                        /*isFixed=*/false);
  }
  const Shape& declared = operation.layer->GetOutputSlot().GetTensorInfo().shape;
  for (const ResizeAxis& axis : axes) {
    const Lines lines(shape, axis.axis, axis.axis + 1);
    shape[axis.axis] = axis.size;
    const bool isFixed = !declared.empty() && Volume(declared, axis.axis + 1) != kOpen;
    const Sink sink =
        &axis == &axes.back()
            ? outlet.Open(lines.inner, isFixed)
            : Sink{.address = schedule.Scratch(Volume(shape)), .stride = lines.inner, .isStrideFixed = isFixed};
    ScheduleAxis(schedule, operation, axis, input, lines, sink);
    input = sink.address;
  }
}

}  // namespace weft::cpu
