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

void ScheduleAxis(Schedule& schedule, const ResizeAxis& axis, Address input, const Lines& lines, const Sink& sink) {
  if (schedule.IsMeasuring()) return;
  std::vector<codegen::BlendTap> taps(axis.sources.size());
  for (size_t i = 0; i < taps.size(); ++i) {
    taps[i] = {Narrow(axis.sources[i] * lines.inner * kFloatBytes), static_cast<float>(axis.weights[i])};
  }
  // The kernel takes a first tap without weight for an output that lies outside the input.
  for (auto first = taps.begin(); first != taps.end(); first += static_cast<ptrdiff_t>(axis.tapsPerOutput)) {
    const std::span own(first, axis.tapsPerOutput);
    const auto weighted = std::ranges::find_if(own, [](codegen::BlendTap tap) { return tap.weight != 0; });
    if (weighted != own.end()) std::swap(*first, *weighted);
  }
  // Whole numbers blend exactly where the weights are halves, quarters and so on.
  const bool areRounded =
      std::ranges::any_of(axis.weights, [](double weight) { return std::fmod(weight, 0x1p-8) != 0; });
  const Address table = schedule.Table(std::as_bytes(std::span(taps)));
  const auto count = static_cast<int64_t>(axis.tapsPerOutput);
  const bool hasWeights = std::ranges::any_of(axis.weights, [](double weight) { return weight != 1; });
  const bool areHeld = axis.tapsPerOutput <= kMostHeldTaps && (count > 1 || !hasWeights);
  const Kernel* kernel = schedule.KernelFor(
      codegen::BlendSpec{SpecSize(count, areHeld), SpecSize(lines.inner, sink.isStrideFixed), areRounded ? 1 : 0},
      sink.program);
  const int64_t step = RowsPerCall(lines.inner);
  for (int64_t outer = 0; outer < lines.outer; ++outer) {
    for (int64_t row = 0; row < axis.size; row += step) {
      schedule.Call(kernel, codegen::BlendArguments{.input = Skip(input, outer * lines.length * lines.inner),
                                                    .table = Skip(table, row * count, sizeof(codegen::BlendTap)),
                                                    .taps = Narrow(count),
                                                    .rows = Narrow(std::min(axis.size - row, step)),
                                                    .columns = Narrow(lines.inner),
                                                    .destination = sink.At((outer * axis.size) + row)});
    }
  }
  schedule.Barrier(lines.outer * axis.size * lines.inner * count / 4);
}

}  // namespace

void PlanResize(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const std::vector<ResizeAxis> axes = ResizeAxesOf(operation);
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
    ScheduleAxis(schedule, axis, input, lines, sink);
    input = sink.address;
  }
}

}  // namespace weft::cpu
