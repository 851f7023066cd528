#include "backends/cpu/operators/winograd_method.h"

#include <algorithm>

#include "backends/cpu/operators/image.h"
#include "backends/cpu/scheduling/recorder.h"
#include "codegen/wasm/kernels/product.h"
#include "codegen/wasm/kernels/winograd.h"

namespace weft::cpu {
namespace {

using codegen::kPanelColumns;

/// In cycles, at 8 multiply-adds, one transformed float or 4 bytes of cold weights a cycle.
double EstimateCost(const Filter& filter, int64_t tiles, int64_t multipliesPerTile, int64_t transformedPerTile,
                    double cyclesPerWeight = 1) {
  const auto weights = static_cast<double>(multipliesPerTile * filter.depth * RoundUp(filter.outputs, codegen::kLanes));
  const auto transformed = static_cast<double>(transformedPerTile);
  return (static_cast<double>(tiles) * ((weights / 8) + transformed)) + (weights * cyclesPerWeight);
}

/// Sums, for each point, the taps' runs of floats times their factors. Taps past `count` are zeros.
void TransformFilter(const WinogradAxis& axis, const float* taps, int64_t count, int64_t length, float* points,
                     int64_t pointStride) {
  using Floats = float __attribute__((vector_size(codegen::kVectorBytes), may_alias));
  for (int point = 0; point < axis.points; ++point) {
    auto* to = reinterpret_cast<Floats*>(points + (point * pointStride));
    for (int tap = 0; tap < std::min<int64_t>(count, axis.taps); ++tap) {
      const auto factor = static_cast<float>(codegen::WinogradFilterFactor(axis.points, axis.taps, point, tap));
      const auto* from = reinterpret_cast<const Floats*>(taps + (tap * length));
      const auto vectors = static_cast<size_t>(length / codegen::kLanes);
      for (size_t i = 0; i < vectors; ++i) to[i] = tap == 0 ? from[i] * factor : to[i] + (from[i] * factor);
    }
  }
}

}  // namespace

std::optional<WinogradMethod> ChooseWinogradMethod(const Operation& operation, const Filter& filter,
                                                   const Shape& output, bool transformsInEachRun) {
  constexpr std::array<int64_t, 3> kOnes = {1, 1, 1};
  if (filter.groups != 1 || filter.strides != kOnes || filter.width == 1) return {};
  if (output.empty() || output.size() > 4) return {};
  // An output that reads only padding is exactly the bias, which the pixels beside it must not disturb.
  const auto hasBareOutputs = [](const WindowAxis& axis) { return std::max(axis.before, axis.after) >= axis.Span(); };
  if (std::ranges::any_of(WindowOf(Operation(*operation.layer)), hasBareOutputs)) return {};
  constexpr int64_t kUsualSize = 32;
  const auto sizeOr = [](int64_t size, int64_t usual) { return size == kOpen ? usual : size; };
  const int64_t batch = sizeOr(output.front(), 1);
  const bool isRow = output.size() == 3 || IsOneColumn(operation);
  const int64_t height = !isRow ? sizeOr(output[1], filter.height == 1 ? 1 : kUsualSize) : 1;
  // Dilated filters are for long signals.
  const int64_t usualLength = 4 * kUsualSize * std::min<int64_t>(filter.dilations[2], 4);
  const int64_t width = sizeOr(output[isRow ? 1 : 2], filter.height == 1 ? usualLength : kUsualSize);

  std::optional<WinogradMethod> best;
  double leastCost = 0.9 * EstimateCost(filter, batch * height * width, filter.Taps(), 0);
  // Rounding errors multiply over the axes: 8 points along both would lose three digits.
  for (int points = 4; points <= (filter.height == 1 ? 8 : 6); points += 2) {
    const int64_t leastTaps = filter.height == 1 ? std::min<int64_t>(filter.width, 3) : filter.width;
    for (int64_t taps = leastTaps; taps <= filter.width && std::max(filter.height, taps) < points; ++taps) {
      const WinogradMethod method{.y = {filter.height, points, filter.dilations[1]},
                                  .x = {taps, points, filter.dilations[2]},
                                  .segments = DivideRoundingUp(filter.width, taps)};
      const int64_t tiles = batch * method.y.CountTiles(height) * method.x.CountTiles(width);
      const double cost = EstimateCost(filter, tiles, method.Points() * method.segments,
                                       method.Points() * ((method.segments * filter.depth) + filter.outputs),
                                       transformsInEachRun ? 1.5 : 1);
      if (cost >= leastCost) continue;
      leastCost = cost;
      best = method;
    }
  }
  return best;
}

bool ShouldTransformInEachRun(const Operation& operation, const Filter& filter, const WinogradMethod& method) {
  constexpr int64_t kLeastBytes = 1 << 20;
  // With this many, the transform takes a few percent of the time.
  constexpr int64_t kManyTiles = 256;
  if (method.Points() * method.segments * filter.depth * filter.outputs * kFloatBytes < kLeastBytes) return false;
  const Shape& output = operation.layer->GetOutputSlot().GetTensorInfo().shape;
  const int64_t pixels = Volume(output, 1, output.size() - 1);
  return pixels == kOpen || pixels >= kManyTiles * method.y.outputs * method.x.outputs;
}

Tensor TransformWeights(const Filter& filter, const Tensor& panels, const WinogradMethod& method) {
  const int64_t tapFloats = filter.depth * kPanelColumns;
  const int64_t pointFloats = method.segments * filter.depth * RoundUp(filter.outputs, kPanelColumns);
  const int64_t rowFloats = filter.width * tapFloats;
  Tensor weights({.shape = {method.Points(), pointFloats}});
  weights.Allocate();
  const Tensor halfway = Tensor::Zeros({.shape = {method.y.points, rowFloats}});
  float* rows = halfway.Elements<float>().data();
  for (int64_t first = 0; first < filter.outputs; first += kPanelColumns) {
    const float* panel = panels.Elements<float>().data() + (first * filter.Taps() * filter.depth);
    TransformFilter(method.y, panel, filter.height, rowFloats, rows, rowFloats);
    for (int64_t row = 0; row < method.y.points; ++row) {
      float* points = weights.Elements<float>().data() + (row * method.x.points * pointFloats) +
                      (first * method.segments * filter.depth);
      for (int64_t tap = 0; tap < filter.width; tap += method.x.taps, points += tapFloats) {
        TransformFilter(method.x, rows + (row * rowFloats) + (tap * tapFloats), filter.width - tap, tapFloats, points,
                        pointFloats);
      }
    }
  }
  if (Recorder* recorder = Recorder::Active()) recorder->NoteTransformed(weights, filter, panels, method);
  return weights;
}

Address ScheduleTransform(Schedule& schedule, const Filter& filter, Address panels, const WinogradMethod& method) {
  const int64_t tapFloats = filter.depth * kPanelColumns;
  const int64_t pointFloats = method.segments * filter.depth * RoundUp(filter.outputs, kPanelColumns);
  const int64_t rowFloats = filter.width * tapFloats;
  const Address weights = schedule.Scratch(method.Points() * pointFloats);
  const Address halfway = schedule.Scratch(schedule.CountThreads() * method.y.points * rowFloats);
  if (schedule.IsMeasuring()) return weights;
  // Each tap is a run of `length` floats.
  const auto kernelFor = [&](const WinogradAxis& axis, int64_t taps, int64_t length, int64_t pointStride) {
    return schedule.KernelFor(codegen::WinogradSpec{.points = axis.points,
                                                    .stored = Narrow(std::min<int64_t>(taps, axis.taps)),
                                                    .sourceStride = Narrow(length * kFloatBytes),
                                                    .outputStride = Narrow(pointStride),
                                                    .columns = Narrow(length),
                                                    .taps = axis.taps});
  };
  const auto transformPanel = [&](int64_t panel, Address rows) {
    const Address own = Skip(panels, panel * filter.height * rowFloats);
    if (filter.height > 1) {
      schedule.Call(kernelFor(method.y, filter.height, rowFloats, rowFloats),
                    codegen::WinogradArguments{.sources = {own}, .count = 1, .destination = {.output = {rows}}});
      schedule.Barrier(0);
    }
    for (int64_t segment = 0; segment < method.segments; ++segment) {
      const int64_t tap = segment * method.x.taps;
      const Address points = Skip(weights, ((panel * method.segments) + segment) * tapFloats);
      schedule.Call(kernelFor(method.x, filter.width - tap, tapFloats, pointFloats),
                    codegen::WinogradArguments{.sources = {Skip(filter.height > 1 ? rows : own, tap * tapFloats)},
                                               .count = method.y.points,
                                               .sourceStep = Narrow(rowFloats * kFloatBytes),
                                               .columnStep = Narrow(method.x.points * pointFloats),
                                               .destination = {.output = {points}}});
    }
    schedule.Barrier(method.Points() * method.segments * tapFloats);
  };
  schedule.ForEachTrack(DivideRoundingUp(filter.outputs, kPanelColumns), schedule.CountThreads(),
                        [&](int64_t track, int64_t first, int64_t end) {
                          for (int64_t panel = first; panel < end; ++panel)
                            transformPanel(panel, Skip(halfway, track * method.y.points * rowFloats));
                        });
  return weights;
}

}  // namespace weft::cpu
