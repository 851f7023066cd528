#include <algorithm>

#include "backends/cpu/heads.h"
#include "backends/cpu/operators/moves.h"
#include "codegen/wasm/kernels/grid_sample.h"

namespace weft::cpu {

void PlanGridSample(const Operation& operation, Schedule& schedule, Outlet& outlet) {
  const auto& sample = operation.As<GridSampleDescriptor>();
  const Shape& shape = operation.InputShape();
  const int64_t channels = shape.back();
  const Address zeros = schedule.Scratch(channels);
  ScheduleFill(schedule, 0, zeros, channels);

  const Sink sink = outlet.Open(channels, IsFixed(operation, 0, 3));
  const codegen::GridSampleSpec spec{.channels = sink.SpecStride(),
                                     .isNearest = sample.method == ResizeMethod::Nearest ? 1 : 0,
                                     .takesBorder = sample.padding == GridPadding::Edge ? 1 : 0,
                                     .asIndices = sample.asIndices ? 1 : 0};
  const Kernel* kernel = schedule.KernelFor(spec, sink.program);
  const auto last = [&](size_t axis) { return static_cast<float>(shape[axis] - 1); };
  const float margin = sample.alignCorners ? 0 : 0.5F;
  const int64_t points = Volume(operation.OutputShape(), 1, 3);
  const int64_t pointsPerCall = RowsPerCall(channels);
  for (int64_t image = 0; image < shape.front(); ++image) {
    for (int64_t done = 0; done < points; done += pointsPerCall) {
      const int64_t first = (image * points) + done;
      schedule.Call(kernel,
                    codegen::GridSampleArguments{.image = Skip(AddressOf(operation.Input()), image * Volume(shape, 1)),
                                                 .zeros = zeros,
                                                 .points = Skip(AddressOf(operation.Input(1)), 2 * first),
                                                 .count = Narrow(std::min(points - done, pointsPerCall)),
                                                 .channels = Narrow(channels),
                                                 .width = Narrow(shape[2]),
                                                 .lastPixel = {last(2), last(1)},
                                                 .scale = {(last(2) / 2) + margin, (last(1) / 2) + margin},
                                                 .margin = margin,
                                                 .destination = sink.At(first)});
    }
  }
  schedule.Barrier(shape.front() * points * (channels + 20));
}

}  // namespace weft::cpu
