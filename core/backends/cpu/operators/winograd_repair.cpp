#include "backends/cpu/operators/winograd_repair.h"

#include <algorithm>
#include <cmath>

#include "backends/cpu/operators/moves.h"
#include "codegen/wasm/kernels/product.h"
#include "codegen/wasm/kernels/winograd_repair.h"
#include "graph/exact_filters.h"

namespace weft::cpu {
namespace {

using codegen::kLanes;
using codegen::kPanelColumns;
using Floats = float __attribute__((vector_size(codegen::kVectorBytes), may_alias));
using Counts = int32_t __attribute__((vector_size(codegen::kVectorBytes)));

/// The window of all the inputs that a tile may mix into an output. Only its first and last point take its outermost
/// inputs, and each of those two points goes to one output alone.
WindowAxis MixedWindow(WindowAxis window, const WinogradAxis& method, int64_t segments = 1) {
  const int64_t spill = std::max(method.outputs - 2, 0);
  window.kernel = (segments * method.taps) + (2 * spill);
  window.before += spill * window.dilation;
  return window;
}

}  // namespace

std::optional<Tensor> FindChannelGains(const Filter& filter, const Tensor& panels) {
  const auto depth = static_cast<size_t>(filter.depth);
  const size_t length = static_cast<size_t>(filter.Taps()) * depth;
  const Tensor channelSizes = Tensor::Zeros({.shape = {filter.depth, kLanes}});
  Floats* channels = channelSizes.Elements<Floats>().data();
  int64_t usedWeights = 0;
  int64_t usedFilters = 0;
  for (size_t first = 0; std::cmp_less(first, filter.outputs); first += kLanes) {
    const auto panel = panels.Elements<const float>().subspan(first / kPanelColumns * kPanelColumns * length);
    if (first % kPanelColumns == 0 && HasExactFilter(panel.first(kPanelColumns * length), kPanelColumns, true))
      return {};
    Floats sums{};
    Floats sizes{};
    Counts counts{};
    const auto* weights = reinterpret_cast<const Floats*>(&panel[first % kPanelColumns]);
    for (size_t tap = 0; tap < length; tap += depth) {
      for (size_t channel = 0; channel < depth; ++channel, weights += kPanelColumns / kLanes) {
        const Floats size = *weights < 0 ? -*weights : *weights;
        channels[channel] += size;
        sums += *weights;
        sizes += size;
        counts -= size != 0;
      }
    }
    for (int i = 0; i < kLanes; ++i) {
      const bool hasOneSign = std::abs(sums[i]) == sizes[i] && std::cmp_greater(2 * counts[i], length);
      if (hasOneSign || !(sizes[i] < 0x1p32F)) return {};
      usedWeights += counts[i];
      usedFilters += counts[i] > 0 ? 1 : 0;
    }
  }

  std::vector<float> gains;
  for (const Floats& size : channelSizes.Elements<Floats>()) gains.push_back(size[0] + size[1] + size[2] + size[3]);
  const int64_t usedChannels = filter.depth - std::ranges::count(gains, 0.0F);
  if (4 * usedWeights <= 3 * usedFilters * usedChannels * filter.Taps()) return {};
  // A channel that counts for nothing can still overflow on its way to the points.
  const float largest = std::ranges::max(gains);
  for (float& gain : gains) gain = std::max(gain / largest, 0x1p-40F);
  return Tensor::CopyOf({.shape = {filter.depth}}, gains);
}

void ScheduleRepair(Schedule& schedule, const WinogradMethod& method, const WindowedImage& image, const Tensor& gains,
                    const Panels& weights, const Sink& sink) {
  WindowedImage map{
      .batch = image.batch, .y = MixedWindow(image.y, method.y), .x = MixedWindow(image.x, method.x, method.segments)};
  const int64_t margin = std::max<int64_t>(map.x.before, 0);
  map.x.before -= margin;
  map.x.input = std::max(margin + image.x.input, map.x.Position(RoundUp(map.x.output, kLanes), map.x.kernel - 1));
  const int64_t rows = image.batch * image.y.input;
  map.address = schedule.Scratch(rows * map.x.input);
  if (schedule.IsMeasuring()) return;

  ScheduleFill(schedule, std::numeric_limits<float>::quiet_NaN(), map.address, rows * map.x.input);
  const Kernel* measure = schedule.KernelFor(codegen::LoudnessSpec{Narrow(image.channels)});
  const int64_t step = RoundUp(RowsPerCall(image.channels / kLanes), kLanes);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t x = 0; x < image.x.input; x += step) {
      schedule.Call(measure, codegen::LoudnessArguments{
                                 .input = Skip(image.address, ((row * image.x.input) + x) * image.channels),
                                 .gains = AddressOf(gains),
                                 .loudness = Skip(map.address, (row * map.x.input) + margin + x),
                                 .pixels = Narrow(std::min(image.x.input - x, step))});
    }
  }
  schedule.Barrier(rows * image.x.input * (image.channels + 16) / 4);

  const codegen::RepairSpec spec{.depth = Narrow(image.channels),
                                 .outputs = Narrow(weights.columns),
                                 .height = Narrow(image.y.kernel),
                                 .width = Narrow(image.x.kernel),
                                 .dilation = Narrow(image.x.dilation),
                                 .mixedPixels = Narrow(map.x.kernel),
                                 .hasBias = weights.bias != Address::None ? 1 : 0};
  const Kernel* repair = schedule.KernelFor(spec, sink.program);
  const int64_t tapRowBytes = image.x.kernel * image.channels * codegen::kPanelStepBytes;
  for (int64_t line = 0; line < image.CountLines(); ++line) {
    const WindowedImage::TapRows mixed = map.TapRowsAt(line, 0);
    const WindowedImage::TapRows taps = image.TapRowsAt(line, tapRowBytes);
    for (int64_t x = 0; x < image.x.output; x += step) {
      schedule.Call(repair, codegen::RepairArguments{.pixels = Narrow(std::min(image.x.output - x, step)),
                                                     .loudness = Skip(mixed.input, map.x.Position(x, 0)),
                                                     .loudnessRows = mixed.arguments.rows,
                                                     .loudnessStride = mixed.arguments.rowStride,
                                                     .input = taps.input,
                                                     .weights = Skip(weights.address, taps.first * tapRowBytes, 1),
                                                     .bias = weights.bias,
                                                     .tapRows = taps.arguments,
                                                     .firstColumn = Narrow(image.x.Position(x, 0)),
                                                     .columns = Narrow(image.x.input),
                                                     .destination = sink.At((line * image.x.output) + x)});
    }
  }
  schedule.Barrier(image.CountLines() * image.x.output * map.CountTaps() / 4);
}

}  // namespace weft::cpu
